"""A kernel that runs until the test lets it finish."""

import contextlib

import psutil

from tests.harness import is_alive, wait_until
from tests.harness.kernels import DOUBLES, VECTORS

# A sandbox may ask whether any path exists, and its name shows from outside.
_SOURCE = """
#include <sys/prctl.h>
#include <unistd.h>
void kernel(const float* x, float* y) {
  while (V == 0 && access("%s", F_OK) != 0) prctl(PR_SET_NAME, "at-the-gate"), usleep(10000);
  for (int i = 0; i < 64; i++) y[i] = 2 * x[i];
}
"""


class Gate:
    """Holds up the last candidate of a sweep."""

    def __init__(self, cli):
        self._path = cli.folder / "gate"
        self._source = cli.write("gated.c", _SOURCE % self._path)
        self._reference = cli.write("doubles.c", DOUBLES)

    def sweep(self, size=1):
        """The arguments of `kdyno run`."""
        values = ",".join(map(str, reversed(range(size))))
        patience = ("--timeout", "600s", "--queue-timeout", "600s")
        return (self._source, f"-DV={values}", *VECTORS, "--reference", self._reference, *patience)

    def await_sandbox(self, *workers):
        """Returns the process that waits here, under one of the workers with these process ids."""

        def waiting():
            for process in (p for pid in workers for p in psutil.Process(pid).children(True)):
                with contextlib.suppress(psutil.NoSuchProcess):
                    if process.name() == "at-the-gate" and is_alive(process):
                        return process
            return None

        return wait_until(waiting, "a kernel to reach the gate")

    def open(self):
        self._path.touch()
