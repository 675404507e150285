"""Real kdyno processes for tests and benchmarks."""

from tests.harness.cli import Cli, Outcome, statuses
from tests.harness.farm import Farm, Lab
from tests.harness.paths import KERNELS, PROGRAMS, ROOT
from tests.harness.process import Process, is_alive, processes_using, wait_until

__all__ = [
    "KERNELS",
    "PROGRAMS",
    "ROOT",
    "Cli",
    "Farm",
    "Lab",
    "Outcome",
    "Process",
    "is_alive",
    "processes_using",
    "statuses",
    "wait_until",
]
