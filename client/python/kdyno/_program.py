"""The `kdyno` program, which builds kernels and starts the embedded coordinator."""

import contextlib
import functools
import importlib.metadata
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from kdyno._errors import Error, FarmError, InputError

_WRONG_CALL = 2
_UNREACHABLE = 3


class Program:
    """Runs `kdyno` with one data folder, in the environment of the moment when it was made."""

    def __init__(self, data: str | os.PathLike[str] | None) -> None:
        self.env = dict(os.environ)
        self.env.pop("KDYNO_COORDINATOR", None)
        if folder := data or self.env.get("KDYNO_DATA"):
            self.env["KDYNO_DATA"] = os.path.abspath(folder)

    def run(self, arguments: Sequence[str]) -> bytes:
        """Returns what the command prints. If it prints an answer, the failures are in that."""
        command = [self._find(), *arguments]
        done = subprocess.run(command, env=self.env, stdin=subprocess.DEVNULL, capture_output=True)
        if done.stdout and done.returncode >= 0:
            return done.stdout
        kind = {_WRONG_CALL: InputError, _UNREACHABLE: FarmError}.get(done.returncode, Error)
        raise kind(_complaint(arguments[0], done.returncode, done.stderr))

    @contextlib.contextmanager
    def embedded_coordinator(self) -> Iterator[str]:
        """Starts or joins it, and yields its address. It lives at least as long as the block."""
        with (
            tempfile.TemporaryFile() as errors,
            subprocess.Popen(
                [self._find(), "attach"],
                env=self.env,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
            ) as process,
        ):
            assert process.stdout is not None
            if not (address := os.fsdecode(process.stdout.readline()).strip()):
                status = process.wait()
                errors.seek(0)
                raise FarmError(_complaint("attach", status, errors.read()))
            yield address

    def _find(self) -> str:
        name = self.env.get("KDYNO_BIN") or _installed_program() or "kdyno"
        if path := shutil.which(name, path=self.env.get("PATH")):
            return path
        raise Error(
            f"cannot find the program '{name}', which builds kernels and starts the embedded "
            "coordinator: put kdyno on PATH, or set KDYNO_BIN to its path"
        )


@functools.cache
def _installed_program() -> str | None:
    """The one that came in a wheel with this module. Its environment need not be on PATH."""
    for wheel in importlib.metadata.distributions(
        name="kdyno", path=[str(Path(__file__).parents[1])]
    ):
        for file in wheel.files or ():
            if file.name == "kdyno" and (path := Path(file.locate())).is_file():
                return str(path)
    return None


def _complaint(command: str, status: int, errors: bytes) -> str:
    text = errors.decode(errors="replace").strip().removeprefix("kdyno: ")
    return text or f"`kdyno {command}` ended with status {status}"
