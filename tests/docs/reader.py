"""Follows a page as a reader would: in one shell and one Python, from the top, in this folder.

python -m tests.docs.reader PAGE
"""

import contextlib
import io
import os
import re
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil

from tests.harness import is_alive, wait_until
from tests.harness.manual import blocks_of, commands_of

# These would run this test again, or all the others. CI runs the first two, and the last two are
# what starts this test.
SUITES = ("./dev lint", "./dev test", "./dev test --full", "./dev system")

# From a page's namespaces, these would start a second Bazel server on the checkout's files.
_NEEDS_THE_CHECKOUT = re.compile(r"\./dev (?!help|python (?!-m pytest))")

KEEPS_RUNNING = "keeps running"
_SERVER = re.compile(r"kdyno (serve|worker)\b(?!.*--help)")
# What a coordinator and a worker say once they are ready.
_READY = re.compile(r"listening on|connected to \S+ as ")


class PageError(Exception):
    """The page and the product disagree."""


def without_comment(command):
    return re.sub(r"\s+#.*", "", command)


def plan(block):
    """Each command of an `sh` block, with the exit status that its note gives or KEEPS_RUNNING."""
    commands = commands_of(block.text)
    for command in map(without_comment, commands):
        if command not in SUITES and _NEEDS_THE_CHECKOUT.search(command):
            raise PageError(f"{block}: have tests/system/test_dev_commands.py run `{command}`")
    endings = dict.fromkeys(commands, 0)
    for clause in filter(None, block.note.split("; ")):
        found = re.fullmatch(rf"({KEEPS_RUNNING}|exits with (\d+)): (.+)", clause)
        if not found:
            raise PageError(f"{block}: '{clause}' is no note that tests/harness/manual.py lists")
        for words in found[3].split(", "):
            pattern = rf"(?<!\w){re.escape(words)}(?!\w)"
            named = [one for one in commands if re.search(pattern, without_comment(one))]
            if not named:
                raise PageError(f"{block}: no command has the note's words '{words}'")
            endings.update(dict.fromkeys(named, int(found[2]) if found[2] else KEEPS_RUNNING))
    for command, ending in endings.items():
        if ending == 0 and _SERVER.search(without_comment(command)):
            raise PageError(f"{block}: `{command}` needs a note `{KEEPS_RUNNING}: ...`")
    return [(command, endings[command]) for command in commands]


def shape_of(line):
    """A line of output, less what changes from run to run."""
    line = re.sub(r"\d+(\.\d+)?( ?[num]?s\b)?", "0", line)
    return " ".join(line.split()).removesuffix(" noisy")


class Shell:
    """A bash that keeps its variables and its folder from one command to the next."""

    def __init__(self):
        self._logs = tempfile.TemporaryDirectory()
        self._bash = subprocess.Popen(
            ["bash", "-o", "pipefail"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )

    def run(self, command):
        """Returns the exit status, and all that was printed."""
        status, log = self._type(command, "; echo $?")
        return status, log.read_text()

    def start(self, command):
        """Returns the process, and the file that it prints to."""
        pid, log = self._type(command, "& echo $!")
        return psutil.Process(pid), log

    def _type(self, command, ending):
        descriptor, log = tempfile.mkstemp(dir=self._logs.name)
        os.close(descriptor)
        print(
            f"{{ {command}\n}} </dev/null >'{log}' 2>&1 {ending}", file=self._bash.stdin, flush=True
        )
        if not (answer := self._bash.stdout.readline()):
            raise PageError(f"this ended the shell: {command}")
        return int(answer), Path(log)

    def close(self):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self._bash.pid, signal.SIGKILL)
        self._bash.communicate()
        self._logs.cleanup()


class Reader:
    def __init__(self, shell):
        self._shell = shell
        self._names = {"__name__": "__main__"}
        self._servers = []

    def follow(self, page):
        printed = None
        for block in blocks_of(page):
            if block.language == "text" and printed is not None:
                self._compare(block, printed)
            printed = None
            if block.runs_with_its_page:
                printed = self._type(block) if block.language == "sh" else self._execute(block)
            self._check_servers()

    def _type(self, block):
        printed = ""
        for command, ending in plan(block):
            if without_comment(command) in SUITES:
                continue
            print(f"{block}: {command}", flush=True)
            if ending == KEEPS_RUNNING:
                printed += self._serve(block, command)
                continue
            status, output = self._shell.run(command)
            if status != ending:
                raise PageError(f"{block}: exit status {status}, not {ending}: {command}\n{output}")
            printed += output
        return printed

    def _serve(self, block, command):
        process, log = self._shell.start(command)
        self._servers.append((f"{block}: {command}", process, log))

        def is_ready():
            self._check_servers()
            return _READY.search(log.read_text())

        wait_until(is_ready, f"`{command}` to be ready")
        return log.read_text()

    def _check_servers(self):
        for name, process, log in self._servers:
            if not is_alive(process):
                raise PageError(f"{name} did not keep running:\n{log.read_text()}")

    def _execute(self, block):
        print(f"{block}: Python", flush=True)
        # As if Python had been started from the shell just now.
        exported = self._shell.run("env -0")[1].split("\0")[:-1]
        os.environ.clear()
        os.environ.update(variable.split("=", 1) for variable in exported)
        os.chdir(os.environ["PWD"])
        # The blank lines make a traceback give the page's own line numbers.
        code = compile("\n" * block.line + block.text, block.page, "exec")
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            exec(code, self._names)
        return printed.getvalue()

    @staticmethod
    def _compare(block, printed):
        shapes = {shape_of(line) for line in printed.splitlines()}
        for line in block.text.splitlines():
            if line.strip(". ") and shape_of(line) not in shapes:
                raise PageError(f"{block}: nothing like this was printed:\n{line}\nbut:\n{printed}")


def main(page):
    with contextlib.closing(Shell()) as shell:
        try:
            Reader(shell).follow(page)
        except PageError as error:
            sys.exit(str(error))


if __name__ == "__main__":
    main(*sys.argv[1:])
