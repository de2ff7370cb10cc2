import re
from pathlib import Path

import pytest

from polebox.controller.description import Section
from polebox.controller.hand.file import Hand
from polebox.controller.pendulum.rig import Rig
from polebox.hardware.faults import ADVICE, Fault
from polebox.hardware.injection import Injection

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.is_file()
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", linked.read_text())
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings]


def test_every_hand_key_is_documented():
    page = (ROOT / "docs/hand.md").read_text()
    for field in list(Hand.model_fields.values())[2:]:
        assert all(f"`{key}`" in page for key in field.annotation.model_fields)


def test_every_fault_injection_and_rig_key_is_documented():
    hardware, testing, rigs = (
        (ROOT / f"docs/{name}.md").read_text() for name in ("hardware", "testing", "rig-files")
    )
    assert all(f"`{fault.label}`" in hardware and ADVICE[fault][1] in hardware for fault in Fault)
    assert all(f"`{injection}`" in testing for injection in Injection)
    for field in Rig.model_fields.values():
        if isinstance(field.annotation, type) and issubclass(field.annotation, Section):
            assert all(f".{key}`" in rigs for key in field.annotation.model_fields)
