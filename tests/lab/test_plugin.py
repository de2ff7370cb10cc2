import subprocess
import sys

import pytest

CLASHING = "def pytest_addoption(parser):\n    parser.addoption('--rig-file')"
TEST = """
def test_it(polebox_rig, pytestconfig):
    print("SAW", polebox_rig.name, pytestconfig.getoption("--rig-file", None))
"""


@pytest.mark.parametrize(
    ("conftest", "options", "seen"),
    [
        ("", ["--rig-file", "short-track"], "short-track short-track"),
        (CLASHING, ["--rig-file=theirs"], "pendule-pi theirs"),
        (CLASHING, ["--polebox-rig-file=short-track"], "short-track None"),
    ],
)
def test_an_option_whose_name_is_taken_has_a_longer_one(tmp_path, conftest, options, seen):
    (tmp_path / "conftest.py").write_text(conftest)
    (tmp_path / "test_it.py").write_text(TEST)
    command = [sys.executable, "-m", "pytest", "-s", *options]
    assert (
        f"SAW {seen}"
        in subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    )
