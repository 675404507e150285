"""The code blocks of the README and the docs, so that tests run what readers copy."""

import re
from dataclasses import dataclass

from tests.harness.paths import ROOT

# A comment just above a block says how it is tested. Readers do not see it.
_BLOCK = re.compile(
    r"^(?:<!-- (?P<note>[^\n]*) -->\n)?```(?P<language>\w*)\n(?P<text>.*?)^```$", re.M | re.S
)


@dataclass(frozen=True)
class Block:
    page: str
    line: int
    language: str
    note: str
    text: str


def blocks_of(page):
    """The blocks of a page, which is named from the root."""
    text = (ROOT / page).read_text()
    return [
        Block(
            page,
            text.count("\n", 0, found.start("text")),
            found["language"],
            found["note"] or "",
            found["text"],
        )
        for found in _BLOCK.finditer(text)
    ]


def block_with(page, words):
    """The text of the one block of `page` that holds `words`."""
    (text,) = (block.text for block in blocks_of(page) if words in block.text)
    return text
