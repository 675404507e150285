"""The manual's links lead somewhere, and every page can be found."""

import re

import pytest

from tests.harness import ROOT
from tests.harness.manual import pages, prose_of


def links_of(page):
    text = re.sub(r"`[^`]*`", "code", prose_of(page))
    found = re.findall(r"\]\(([^)\s]+)\)", text) + re.findall(r'(?:src|srcset|href)="(.*?)"', text)
    return [link for link in found if not re.match(r"\w+:", link)]


def anchors_of(path):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", prose_of(path), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def leads_somewhere(page, link):
    file, _, anchor = link.partition("#")
    target = ((ROOT / page).parent / file).resolve() if file else ROOT / page
    inside = target.exists() and target.is_relative_to(ROOT)
    return inside and (not anchor or anchor in anchors_of(target))


@pytest.mark.parametrize("page", pages())
def test_every_link_leads_somewhere(page):
    assert [link for link in links_of(page) if not leads_somewhere(page, link)] == []


def test_the_readmes_table_lists_every_page():
    listed = re.findall(r"^\| \[[^]]*\]\((docs/[^)#]*)\) \|", prose_of("README.md"), re.MULTILINE)
    assert sorted(listed) == [page for page in pages() if page.startswith("docs/")]


def test_every_picture_is_shown():
    shown = {((ROOT / page).parent / link).resolve() for page in pages() for link in links_of(page)}
    pictures = {path for path in ROOT.glob("docs/**/*") if path.suffix in (".png", ".svg")}
    assert pictures - shown == set()
