"""What a coordinator and a worker use while they wait, after they have done some work."""

import sys
import time

import psutil

from tests.benchmarks._report import Report, argument_parser, fresh_farm
from tests.harness.kernels import MATMUL, NAIVE, TILED

CANDIDATES = 200
SETTLE_S = 2


def usage(pid):
    """CPU seconds and resident bytes of a process and its descendants. Shared pages count twice."""
    root = psutil.Process(pid)
    family = [root, *root.children(recursive=True)]
    return {
        "processes": len(family),
        # The first four are user and system time, its own and that of children that have ended.
        "cpu_s": sum(sum(process.cpu_times()[:4]) for process in family),
        "resident_bytes": sum(process.memory_info().rss for process in family),
    }


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("--seconds", type=float, default=30, help="to watch for (default 30)")
    options = parser.parse_args()

    report = Report(options.json)
    with fresh_farm() as farm:
        kernels = [TILED] * CANDIDATES
        farm("run", *kernels, *MATMUL, "--reference", NAIVE).expect(0)
        time.sleep(SETTLE_S)
        pids = {"coordinator": farm.coordinator.pid, "worker": farm.worker.pid}
        before = {name: usage(pid) for name, pid in pids.items()}
        time.sleep(options.seconds)
        after = {name: usage(pid) for name, pid in pids.items()}

    report.raw = {"seconds": options.seconds, "before": before, "after": after}
    for name in pids:
        report.section(f"The {name}, idle for {options.seconds:g} s after {CANDIDATES} candidates")
        busy = (after[name]["cpu_s"] - before[name]["cpu_s"]) / options.seconds
        resident = max(before[name]["resident_bytes"], after[name]["resident_bytes"]) / 2**20
        report.figure("processes", after[name]["processes"], "{}")
        report.figure("share of a core", busy, "{:.2%}", at_most=0.01)
        report.figure("resident memory", resident, "{:.0f} MiB", at_most=100)
    return report.finish()


if __name__ == "__main__":
    sys.exit(main())
