"""The reader that tests/system/test_manual.py sends through each page, on made-up pages."""

import os
import subprocess
import sys

import pytest

from tests.harness import ROOT


def block(text, language="sh", note=""):
    return (f"<!-- {note} -->\n" if note else "") + f"```{language}\n{text}\n```\n\n"


@pytest.fixture
def follow(tmp_path):
    def run(*blocks):
        page = tmp_path / "page.md"
        page.write_text("".join(blocks))
        command = [sys.executable, "-m", "tests.docs.reader", page]
        env = os.environ | {"PYTHONPATH": str(ROOT)}
        return subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)

    return run


def test_a_block_sees_what_those_above_it_left(follow, tmp_path):
    followed = follow(
        block("mkdir in && cd in\nplain=a  # not exported\nexport SHARED=\\\nb"),
        block("exit 1", note="needs hardware"),
        block("exit 1", note="run by elsewhere"),
        block("cat >seen <<END\n$plain\nEND"),
        block("import os", "python"),
        block("print(os.getenv('plain'), os.environ['SHARED'], file=open('seen', 'a'))", "python"),
    )
    assert followed.returncode == 0, followed.stderr
    assert (tmp_path / "in/seen").read_text() == "a\nNone b\n"


def test_notes_allow_for_servers_and_for_failures(follow):
    followed = follow(
        block(
            "touch ready; echo listening on 1; sleep 1000\nrm ready\nfalse\necho 'a  12 us  noisy'",
            note="keeps running: sleep; exits with 1: false",
        ),
        block("a 1.5 ms\n...", "text"),
    )
    assert followed.returncode == 0, followed.stderr


@pytest.mark.parametrize(
    ("blocks", "complaint"),
    [
        ([block("false && true\ntrue")], "page.md:1: exit status 1, not 0: false && true"),
        ([block("false | true")], "exit status 1, not 0"),
        ([block("true", note="exits with 1: true")], "exit status 0, not 1"),
        ([block("true", note="keeps running: true")], "did not keep running"),
        ([block("true", note="keeps running: serve")], "no command has the note's words"),
        ([block("kdyno serve")], "needs a note `keeps running"),
        ([block("true", note="skip")], "is no note"),
        ([block("./dev test\n./dev build")], "test_dev_commands.py run `./dev build`"),
        ([block("echo 'open")], "no complete command"),
        ([block("echo a 1"), block("b 1", "text")], "nothing like this was printed"),
        ([block("true"), block("1 / 0", "python")], 'page.md", line 6'),
    ],
)
def test_a_wrong_page_is_found(follow, blocks, complaint):
    followed = follow(*blocks)
    assert followed.returncode == 1
    assert complaint in followed.stderr
