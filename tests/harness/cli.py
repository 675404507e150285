"""The `kdyno` command, as a script would call it."""

import contextlib
import json
import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

import psutil

from tests.harness.paths import PROGRAMS
from tests.harness.process import PATIENCE_S, Process, processes_using

_SANITIZER_REPORT = re.compile(r"(ERROR|WARNING): \w+Sanitizer|: runtime error: ")


@dataclass
class Outcome:
    """How a command ended."""

    code: int
    stdout: str
    stderr: str

    @classmethod
    def of(cls, process):
        """Waits for a Process."""
        return cls(process.wait(timeout=PATIENCE_S), process.output(), process.errors())

    @property
    def rows(self):
        """The JSON objects on standard output, where anything else is an error."""
        return [json.loads(line) for line in self.stdout.splitlines()]

    def expect(self, code):
        """Checks the exit status, and returns the rows."""
        if self.code != code:
            raise AssertionError(f"exit status {self.code}, not {code}\n{self.stdout}{self.stderr}")
        return self.rows


def statuses(rows):
    return [row["status"] for row in rows]


class Cli:
    """Runs commands in `folder`, with a data folder of their own. Closing ends what they started.

    With no `coordinator` they use the embedded one.
    """

    def __init__(self, folder, coordinator=None):
        self.folder = Path(folder).resolve()
        self.folder.mkdir(parents=True, exist_ok=True)
        self.data = self.folder / "data"
        self.env = {**os.environ, "KDYNO_DATA": str(self.data)}
        self.env.pop("KDYNO_COORDINATOR", None)
        if coordinator:
            self.env["KDYNO_COORDINATOR"] = coordinator
        self._processes = []

    def __call__(self, *args, **variables):
        """Runs `kdyno ARGS --json` to its end."""
        return self.plain(*args, "--json", **variables)

    def plain(self, *args, **variables):
        """Runs `kdyno ARGS` to its end."""
        return Outcome.of(self.start(*args, **variables))

    def start(self, *args, stdin=subprocess.DEVNULL, **variables):
        """Starts `kdyno ARGS`, with further variables in its environment."""
        env = self.env | {name: str(value) for name, value in variables.items()}
        self._processes.append(Process([PROGRAMS / "kdyno", *args], self.folder, env, stdin))
        return self._processes[-1]

    def write(self, name, text):
        """Writes a file into the commands' folder, and returns its path."""
        path = self.folder / name
        path.write_text(text)
        return path

    def close(self):
        for process in reversed(self._processes):
            process.stop()
        # An embedded coordinator outlives the command that started it.
        for process in processes_using(self.data):
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
        for process in self._processes:
            if _SANITIZER_REPORT.search(process.errors()):
                raise AssertionError(f"{process.args}:\n{process.errors()}")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()
