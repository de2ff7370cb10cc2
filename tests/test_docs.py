import inspect
import re
import shutil
from dataclasses import fields
from pathlib import Path

import pytest

import polebox
from polebox.controller.description import keys_of
from polebox.controller.hand.claw import Claw
from polebox.controller.hand.urdf_hand import UrdfHand
from polebox.controller.pendulum.kinds import KINDS
from polebox.hardware.faults import ADVICE, Fault
from polebox.hardware.injection import Injection
from polebox.lab.lookup import find_problem
from polebox.lab.registry import AGENTS

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.is_file()
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", linked.read_text())
            assert anchor in [
                heading.lower().replace(",", "").replace(" ", "-") for heading in headings
            ]


def test_every_hand_key_is_documented():
    page = (ROOT / "docs/hand.md").read_text()
    keys = {key.split(".")[-1] for kind in (Claw, UrdfHand) for key in keys_of(kind)}
    assert {key for key in keys if f"`{key}`" not in page} == set()


def test_every_fault_injection_and_rig_key_is_documented():
    hardware, testing, rigs = (
        (ROOT / f"docs/{name}.md").read_text() for name in ("hardware", "testing", "rig-files")
    )
    assert all(f"`{fault.label}`" in hardware and ADVICE[fault][1] in hardware for fault in Fault)
    assert all(f"`{injection}`" in testing for injection in Injection)
    keys = {key for model in KINDS.values() for key in keys_of(model) if "." in key}
    assert [key for key in keys if f".{key.split('.')[1]}`" not in rigs] == []


def test_every_setting_and_public_name_is_documented():
    settings, api = ((ROOT / f"docs/{name}.md").read_text() for name in ("settings", "api"))
    for agent in AGENTS:
        recipe = find_problem("balance").recipe(agent, "fast")
        assert [
            f.name
            for f in fields(recipe.settings) + fields(recipe.budget)
            if f"`{f.name}`" not in settings
        ] == []
    for name in polebox.__all__:
        row = next(line for line in api.splitlines() if re.search(rf"^\|[^|]*`{name}[`(]", line))
        if inspect.isfunction(found := getattr(polebox, name)) and found.__module__.endswith("api"):
            assert all(each in row.split("|")[1] for each in inspect.signature(found).parameters)


def test_a_benchmark_rewrites_its_own_table_and_no_other(tmp_path, monkeypatch):
    import run

    page = shutil.copy(run.PAGE, tmp_path / "page.md")
    named = {name for block in run.BLOCK.findall(page.read_text()) for name in block.split()}
    assert set(run.BENCHMARKS) ^ named == {"fingerprints", "faults", "fuzz"}  # which only print
    monkeypatch.setitem(run.BENCHMARKS, "kill", lambda: run.PRINTED.append("| new |"))
    run.measure(["kill"], page)
    added = set(page.read_text().splitlines()) - set(run.PAGE.read_text().splitlines())
    assert (added, "SIGKILL" in page.read_text(), "in 60 s" in page.read_text()) == (
        {"| new |"},
        False,
        True,
    )
