"""Kernels on the Hexagon simulator. Costs are packets, which leave out stalls and caches.

matmul        a tuned int8 matmul, in multiply-adds a packet, packing included
convolutions  a tuned int8 conv2d and a depthwise one, against clang's -O3 -fvectorize
throughput    how many small, already built candidates a worker measures a second
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from tests.benchmarks._report import Report, argument_parser, fresh_farm
from tests.harness import ROOT, Cli, Outcome

Row = dict[str, Any]

TARGET = "--target", "qcom/hexagon-v66"
TRIALS = 128
CANDIDATES = 200
MATMUL = "matmul:m=64,n=256,k=256,dtype=i8"
CONVOLUTIONS = {
    "conv2d 3x3, 28x28, 64 to 64": (
        "conv2d:n=1,h=28,w=28,ci=64,co=64,k=3,pad=1,dtype=i8",
        {"H": 28, "W": 28, "C": 64, "DEPTHWISE": 0},
    ),
    "depthwise 3x3, 56x56x128": (
        "depthwise_conv2d:n=1,h=56,w=56,c=128,k=3,pad=1,dtype=i8",
        {"H": 56, "W": 56, "C": 128, "DEPTHWISE": 1},
    ),
}


def command(*args: object) -> list[Row]:
    """Runs one command with an empty data folder, for as long as it takes."""
    with tempfile.TemporaryDirectory() as folder, Cli(folder) as cli:
        process = cli.start(*args, *TARGET, "--json")
        process.wait(timeout=None)
        return Outcome.of(process).expect(0)


def tune(report: Report, workload: str, seed: int) -> int:
    [row] = command("tune", workload, "--trials", TRIALS, "--seed", seed)
    report.raw[workload] = row
    report.figure("trials", row["trials"], "{}", at_most=TRIALS)
    report.figure("failed candidates", sum(row["failures"].values()), "{}", at_most=0)
    report.figure("tuned", row["packets"], "{:,} packets")
    return row["packets"]


def vectorized_by_clang(report: Report, source: Path, workload: str, *defines: str) -> int:
    rows = command("run", source, "--op", workload, "--cflags=-fvectorize", *defines)
    report.raw[f"clang, {workload}"] = rows
    best = min(rows, key=lambda row: row["packets"])
    report.figure("clang -O3 -fvectorize", best["packets"], "{:,} packets")
    report.figure("its HVX instructions", best["hvx_instructions"], "{:,}", at_least=1)
    return best["packets"]


def matmul(report: Report, seed: int) -> None:
    report.section("int8 matmul, 64x256x256 (simulated)")
    vectorized_by_clang(report, ROOT / "examples/hexagon/plain.c", MATMUL)
    packets = tune(report, MATMUL, seed)
    report.figure("multiply-adds a packet", 64 * 256 * 256 / packets, "{:.0f}", at_least=180)


def convolutions(report: Report, seed: int) -> None:
    source = Path(__file__).with_name("hexagon_kernels") / "convolution.c"
    for title, (workload, sizes) in CONVOLUTIONS.items():
        report.section(f"int8 {title} (simulated)")
        defines = [f"-D{name}={value}" for name, value in sizes.items()]
        theirs = vectorized_by_clang(report, source, workload, *defines, "-DFORM=0,1,2")
        ours = tune(report, workload, seed)
        report.figure("clang's packets over ours", theirs / ours, "{:.2f}", at_least=1.01)


def throughput(report: Report, seed: int) -> None:
    report.section(f"{CANDIDATES} int8 matmuls of 16x64x64, checked, on one core")
    core = str(max(os.sched_getaffinity(0)))
    with fresh_farm("--device", "hexagon-sim", "--cpus", core) as farm:
        seeds = f"--seed={seed}..{seed + CANDIDATES - 1}"
        flags = "--op", "matmul:m=16,n=64,k=64,dtype=i8", seeds, *TARGET
        # Built first, so that only the upload and the worker are timed.
        request = farm.start("build", *flags)
        request.wait(timeout=None)
        start = time.monotonic()
        submitted = subprocess.run(
            ["grpcurl", "-plaintext", "-d", "@", farm.address, "kdyno.v1.RunnerService/Run"],
            input=request.output(),
            capture_output=True,
            text=True,
            check=True,
        )
        ids = [future["id"] for future in json.loads(submitted.stdout)["futures"]]
        rows = farm("wait", *ids).expect(0)
        seconds = time.monotonic() - start
    report.figure("checked", sum(row["checked"] for row in rows), "{}", at_least=CANDIDATES)
    report.figure("candidates a second", len(rows) / seconds, "{:.1f}", at_least=15)


def main() -> int:
    parts = {part.__name__: part for part in (matmul, convolutions, throughput)}
    parser = argument_parser(__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help="default: all")
    parser.add_argument("--seed", type=int, default=1, help="of the search (default 1)")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(parts):
        parser.error(f"there is no part {min(unknown)}: there are {', '.join(parts)}")

    report = Report(options.json)
    for name in options.parts or parts:
        parts[name](report, options.seed)
    return report.finish()


if __name__ == "__main__":
    sys.exit(main())
