"""An interactive shell on a terminal of its own, in which a test types and presses Tab."""

import os
import select
import subprocess

from tests.harness.paths import PROGRAMS
from tests.harness.process import wait_until

# What is typed, with \t for Tab, and the words that the command then gets.
TYPING = {
    "doc\t--js\t": "doctor --json",
    "--data records rec\tex\t--out\t": "--data records records export --output",
    "serve --allow-in\t--log-format j\t": "serve --allow-insecure --log-format json",
    "worker --device hex\t": "worker --device hexagon-sim",
    "worker --allow-read ker\t": "worker --allow-read kernel.c",
    "tune --strategy=r\t--cold": "tune --strategy=random --cold",
    "tune softm\tm=8,n\t100": "tune softmax:m=8,n=100",
    "emit matmul:m=1,dt\tf3\t": "emit matmul:m=1,dtype=f32",
    "run ker\t--in bf\t8": "run kernel.c --in bf16:8",
    "run --target nvidia/nvidia-h10\t": "run --target nvidia/nvidia-h100",
    "run two\t": "run two words.c",
    "run --lib=ker\t": "run --lib=kernel.c",
    "best --export ke\tx": "best --export kept/x",
}

# It completes as kdyno does, and otherwise only notes its arguments.
_RECORDER = f"""#!/bin/sh
case $1 in __complete | completion) exec "{PROGRAMS}/kdyno" "$@" ;; esac
echo "$*" >"$HOME/partial" && mv "$HOME/partial" "$HOME/arguments"
"""


class Shell:
    """`command` starts it, in `folder`, which is also its home. `setup` is its first line."""

    def __init__(self, command, setup, folder):
        self._arguments = folder / "arguments"
        for name in ("bin", "kept"):
            (folder / name).mkdir()
        for name in ("kernel.c", "two words.c"):
            (folder / name).touch()
        (folder / "bin/kdyno").write_text(_RECORDER)
        (folder / "bin/kdyno").chmod(0o755)
        env = {"HOME": str(folder), "PATH": f"{folder}/bin:{os.environ['PATH']}", "TERM": "vt100"}
        self._terminal, inner = os.openpty()
        self._process = subprocess.Popen(
            ["setsid", "--ctty", *command],
            stdin=inner,
            stdout=inner,
            stderr=inner,
            cwd=folder,
            env=env,
        )
        os.close(inner)
        self.screen = b""
        self._enter(f"{setup}; kdyno ready")

    def arguments_after(self, keys):
        """Types `kdyno KEYS` and Enter."""
        return self._enter(f"kdyno {keys}")

    def _enter(self, line):
        def has_run():
            while select.select([self._terminal], [], [], 0)[0]:
                self.screen += os.read(self._terminal, 1 << 16)
            return self._arguments.exists()

        os.write(self._terminal, f"{line}\n".encode())
        wait_until(has_run, f"the shell to run {line!r}")
        arguments = self._arguments.read_text().strip()
        self._arguments.unlink()
        return arguments

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.wait()
        os.close(self._terminal)
