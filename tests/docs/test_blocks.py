"""Every command in the manual is run by something, or says what hardware it needs."""

import re

import pytest

from tests.docs.reader import plan, without_comment
from tests.harness import ROOT
from tests.harness.manual import CODE, NEEDS_HARDWARE, blocks_of, commands_of, pages, prose_of

each_page = pytest.mark.parametrize("page", pages())

PROGRAMS = (
    "apt-get cc cd curl docker export git grpcurl helm kdyno kubectl pip podman python python3 "
    "sbatch scancel scp ssh sudo systemctl tar"
).split()
# Two blanks after a word are a table's or a diagram's, and a bracket starts a remark.
COMMAND = re.compile(
    rf"^ *(\$ \S|([A-Z_]+=\S* )*(\./\w+|tests/gpu/run|({'|'.join(PROGRAMS)}) [^ (]))", re.M
)
HARDWARE = re.compile(r"\b(GPU|board|cluster|container engine|machine|systemd)s?\b")
CI = ".ci/run"


def section_around(block):
    lines = prose_of(block.page).splitlines()
    above = re.split(r"^#+ ", "\n".join(lines[: block.line]), flags=re.M)[-1]
    below = re.split(r"^#+ ", "\n".join(lines[block.line :]), flags=re.M)[0]
    return above + below


@each_page
def test_no_block_is_overlooked(page):
    """An indented or unclosed fence, or a stray note, would escape the other tests."""
    assert not re.findall(r".*(?:```|~~~|<!-- (?:run by|needs|keeps|exits)).*", prose_of(page))


@each_page
def test_no_command_hides_in_a_block_that_is_not_run(page):
    for block in blocks_of(page):
        assert block.language not in ("bash", "shell", "console", "zsh", "py"), (
            f"{block}: use {CODE}"
        )
        if block.language in ("", "text"):
            assert not COMMAND.search(block.text), f"{block}: label it sh"


@each_page
def test_the_reader_understands_the_blocks_that_it_runs(page):
    for block in blocks_of(page):
        if block.runs_with_its_page and block.language == "sh":
            assert plan(block), block
        elif block.runs_with_its_page:
            assert not block.note, block
            compile(block.text, str(block), "exec")


@each_page
def test_what_is_said_to_run_a_block_reads_it(page):
    for block in (block for block in blocks_of(page) if block.run_by):
        assert (ROOT / block.run_by).is_file(), block
        text = (ROOT / block.run_by).read_text()
        if block.run_by == CI:
            for command in map(without_comment, commands_of(block.text)):
                assert command == CI or f"\n{command} ||" in text, block
        else:
            assert page in text, f"{block}: {block.run_by} does not name the page"


@each_page
def test_readers_are_told_what_hardware_a_block_needs(page):
    for block in (block for block in blocks_of(page) if block.note == NEEDS_HARDWARE):
        sentences = re.split(r"\.\s", section_around(block))
        needs = [one for one in sentences if re.search(r"\bneeds?\b", one) and HARDWARE.search(one)]
        assert needs, f"{block}: no sentence of its section says what it needs"
