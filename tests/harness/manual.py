"""The code blocks of the README and the docs, so that tests run what readers copy.

A comment on the line above an `sh` or `python` block says how it is tested. Readers do not see it.

    (none)                          tests/system/test_manual.py runs it, after the blocks above it
    <!-- keeps running: WORDS -->   the same, but its commands with those words are servers
    <!-- exits with 1: WORDS -->    the same, but its commands with those words end so
    <!-- run by PATH -->            that file runs it
    <!-- needs hardware -->         nothing runs it, and the text beside it says what it needs

WORDS may be a list, as in `keeps running: kdyno serve, kdyno worker; exits with 1: kdyno run`.
A `text` block after one that test_manual.py runs shows what that one prints.
"""

import re
import subprocess
from dataclasses import dataclass

from tests.harness.paths import ROOT

CODE = ("sh", "python")
NEEDS_HARDWARE = "needs hardware"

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

    def __str__(self):
        return f"{self.page}:{self.line}"

    @property
    def run_by(self):
        """The path in a note `run by PATH`, or None."""
        return self.note.removeprefix("run by ") if self.note.startswith("run by ") else None

    @property
    def runs_with_its_page(self):
        return self.language in CODE and not self.run_by and self.note != NEEDS_HARDWARE


def pages():
    """Every page of the manual, named from the root."""
    paths = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
    return sorted(str(path.relative_to(ROOT)) for path in paths)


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


def prose_of(page):
    """A page with its blocks and their notes blanked, so that every line keeps its number."""
    return _BLOCK.sub(lambda found: "\n" * found[0].count("\n"), (ROOT / page).read_text())


def commands_of(script):
    """Splits a script where an interactive shell would run what has been typed so far."""
    commands, typed = [], ""
    for line in script.splitlines(keepends=True):
        if not typed and re.match(r"\s*(#|$)", line):
            continue
        typed += line
        # For a here-document that has not ended, bash only warns.
        parsed = subprocess.run(["bash", "-n"], input=typed, capture_output=True, text=True)
        if not parsed.stderr and not typed.endswith("\\\n"):
            commands.append(typed.strip())
            typed = ""
    if typed:
        raise ValueError(f"this is no complete command:\n{typed}")
    return commands
