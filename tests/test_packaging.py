import subprocess
import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).parent.parent
SETUP = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]


def test_every_package_is_listed_for_the_wheel():
    folders = {path.parent.name for path in ROOT.glob("*/__init__.py")}
    nested = {
        ".".join(path.parent.relative_to(ROOT).parts)
        for folder in folders
        for path in (ROOT / folder).rglob("__init__.py")
    }
    assert set(SETUP["packages"]) == {"polebox"} | {f"polebox.{name}" for name in nested}


def test_every_source_of_the_core_is_built():
    core = {str(path.relative_to(ROOT)) for path in ROOT.glob("hardware/firmware/core/*.c")}
    assert core < set(SETUP["ext-modules"][0]["sources"])


def test_a_users_own_modules_cannot_shadow_ours(tmp_path):
    for name in "sim", "controller", "hardware", "policies", "lab", "cli":
        (tmp_path / f"{name}.py").write_text("raise SystemExit('shadowed')")
    ran = subprocess.run(
        [sys.executable, "-m", "polebox", "--help"], cwd=tmp_path, capture_output=True, text=True
    )
    assert ran.returncode == 0
    assert "train" in ran.stdout
