"""Whether one worker stays flat through thousands of good and faulty candidates."""

import sys
import time

import psutil

from tests.benchmarks._report import Report, argument_parser, fresh_farm
from tests.harness import KERNELS
from tests.harness.kernels import MATMUL, NAIVE
from tests.verdicts.samples import expected_verdicts

# Tight, so that the kernels that hang or leak end soon.
LIMITS = ("--timeout", "300ms", "--memory", "32M")
REPEATS_PER_BATCH = 10
ALLOCATOR_SLACK_MIB = 5


def expected_statuses():
    """Of the sample kernels that reach a worker."""
    return {name: status for name, status, *_ in expected_verdicts() if status != "build_error"}


def footprint(farm):
    worker = psutil.Process(farm.worker.pid)
    family = [worker, *worker.children(recursive=True)]
    return {
        "resident MiB": sum(process.memory_info().rss for process in family) / 2**20,
        "descriptors": sum(process.num_fds() for process in family),
        "threads": sum(process.num_threads() for process in family),
        "processes": len(family),
        "files": sum(1 for _ in (farm.folder / farm.worker.name).rglob("*")),
    }


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("--candidates", type=int, default=10_000, help="(default 10000)")
    options = parser.parse_args()

    expected = expected_statuses()
    batch = [KERNELS / name for name in expected] * REPEATS_PER_BATCH
    report = Report(options.json)
    done = surprises = 0
    footprints = []
    start = time.monotonic()
    with fresh_farm() as farm:
        while done < options.candidates:
            rows = farm("run", *batch, *MATMUL, "--reference", NAIVE, *LIMITS).expect(1)
            surprises += sum(
                row["status"] != expected[file.name] for row, file in zip(rows, batch, strict=True)
            )
            done += len(rows)
            footprints.append(footprint(farm))

    report.raw = {"footprints": footprints}
    report.section(
        f"{done} candidates of {len(expected)} kinds, in {time.monotonic() - start:.0f} s"
    )
    report.figure("with an unexpected status", surprises, "{}", at_most=0)
    # The first tenth fills the caches.
    settled, last = footprints[len(footprints) // 10], footprints[-1]
    for name, before in settled.items():
        # gRPC starts and ends a few threads as it sees fit.
        slack = {"resident MiB": ALLOCATOR_SLACK_MIB, "threads": 4}.get(name, 0)
        report.figure(
            f"{name}, from {before:.0f} after a tenth", last[name], "{:.0f}", at_most=before + slack
        )
    return report.finish()


if __name__ == "__main__":
    sys.exit(main())
