"""Clocks that a test sets, for the processes that it gives `variables`."""

import struct
from pathlib import Path

from tests.harness.kernels import compile_c


class Clock:
    def __init__(self, folder):
        source = Path(__file__).with_suffix(".c").read_text()
        self._file = folder / "clock"
        self._file.touch()
        self.set()
        library = compile_c(source, folder / "clock.so", "-shared")
        self.variables = {"LD_PRELOAD": library, "KDYNO_TEST_CLOCK": self._file}

    def set(self, *, ahead_s=0, slowdown=1):
        with self._file.open("r+b") as file:
            file.write(struct.pack("qq", ahead_s, slowdown))
