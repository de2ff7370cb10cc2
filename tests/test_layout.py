"""General code never names a machine: not in an import, a name, a message or a comment."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
MACHINES = {"pendulum", "hand", "maze", "gym"}  # as folders or files. hardware/ is the pendulum's
RELEASED = {
    "controller/cartpole.py",
    "controller/guard.py",
    "controller/tasks.py",
    "policies/gait.py",
}
TABLES = {
    "lab/registry.py",
    "policies/registry.py",
    "policies/format_1.py",
    "cli/main.py",
    "lab/pytest_plugin.py",
}
NAMES = "carts?|poles?|cartpole|pendulum|swingup|(?<!by )hand|fingers?|cube|maze"
WORDS = rf"(?i)(?<![a-z])({NAMES})(?![a-z])"
GENERAL = [
    name
    for layer in ("controller", "policies", "sim", "lab", "cli")
    for path in sorted((ROOT / layer).rglob("*.py"))
    if (name := path.relative_to(ROOT).as_posix()) not in RELEASED | TABLES
    and not MACHINES & set(re.split(r"[/.]", name))
]


def test_general_modules_name_no_machine():
    texts = {name: (ROOT / name).read_text() for name in GENERAL}
    imports = r"(?m)^ *from \S*\.(hardware|guard|tasks|gait|gym)\b"
    found = {
        name: re.findall(WORDS, text) + re.findall(imports, text) for name, text in texts.items()
    }
    assert len(found) > 60
    assert {name: words for name, words in found.items() if words} == {}


@pytest.mark.parametrize(
    "code", ["import polebox", "import polebox.lab.pytest_plugin", "import polebox.cli.main"]
)
def test_starting_imports_nothing_heavy(code):
    check = f"{code}, sys; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", check], capture_output=True, text=True, check=True
    ).stdout
    assert not {"numpy", "gymnasium", "pydantic", "serial"} & set(loaded.split())


@pytest.mark.parametrize("order", ["polebox, gymnasium", "gymnasium, polebox"])
def test_the_environments_are_registered_whichever_is_imported_first(order):
    code = f"import {order}; gymnasium.spec('polebox/Swingup-v0')"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
