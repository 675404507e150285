"""Tuned kernels against their peers. Each is tuned from an empty data folder, and exported.

vendors   after 30 s, against the faster of OpenBLAS and oneDNN, on one core and on two
tvm       against TVM MetaSchedule's 256 trials, in a tenth of its time
search    evolution against random search, at equal trials
families  every family of workloads in TVM's benchmark, for failed candidates
"""

import functools
import sys
import tempfile
import time
from pathlib import Path
from statistics import geometric_mean

from tests.benchmarks._race import exported, race
from tests.benchmarks._report import Report, argument_parser
from tests.benchmarks._vendors import Problem, Vendors
from tests.harness import Cli
from tests.harness.cli import Outcome
from tests.harness.paths import ROOT

WORKLOADS = {
    "square 512": "matmul:m=512,n=512,k=512",
    "square 1024": "matmul:m=1024,n=1024,k=1024",
    "BERT expand": "matmul:m=128,n=3072,k=768",
    "BERT contract": "matmul:m=128,n=768,k=3072",
    "BERT, 197 tokens": "matmul:m=197,n=768,k=768",
    "primes": "matmul:m=131,n=257,k=383",
    "LLM decode": "matmul:m=1,n=4096,k=4096",
    "LLM decode, 8 rows": "matmul:m=8,n=4096,k=4096",
    "ResNet 3x3, early": "conv2d:n=1,h=56,w=56,ci=64,co=64,k=3,pad=1",
    "ResNet 3x3, late": "conv2d:n=1,h=7,w=7,ci=512,co=512,k=3,pad=1",
    "depthwise": "depthwise_conv2d:n=1,h=56,w=56,c=128,k=3,pad=1",
    "BERT softmax": "softmax:m=1536,n=128",
    "BERT layer norm": "layer_norm:m=128,n=768",
    "int8 512": "matmul:m=512,n=512,k=512,dtype=i8",
}
AGAINST_TVM = "square 512", "BERT, 197 tokens", "ResNet 3x3, early"
AGAINST_RANDOM = "BERT contract", "LLM decode, 8 rows", "depthwise"
TVM_TRIALS = 256
SEARCH_TRIALS = 64
SEEDS = range(1, 6)


class Bench:
    def __init__(self, options, report, folder):
        self.options = options
        self.report = report
        self.folder = folder
        self.vendors = Vendors.build(folder)

    def tune(self, *args):
        """Returns the command's lines, and its export as an entrant."""
        with Cli(tempfile.mkdtemp(dir=self.folder)) as cli:
            process = cli.start("tune", *args, "--export", "out", "--json")
            process.wait(timeout=None)
            rows = Outcome.of(process).expect(0)
        return rows, functools.partial(exported, cli.folder / "out/libkernel.so")

    def against_vendors(self):
        for threads in self.options.threads:
            self.report.section(f"Over the faster vendor, on {threads} of the cores")
            ratios = {}
            for name, workload in self.workloads(WORKLOADS).items():
                [row], tuned = self.tune(
                    workload, "--threads", threads, "--time", self.options.time
                )
                result = race(
                    workload,
                    {"tuned": tuned},
                    self.vendors,
                    threads=threads,
                    turns=40 if threads == 1 else 15,
                )
                ratios[workload] = result.speedup("tuned")
                self.report.raw[f"{workload} on {threads}"] = {"tune": row, "times": result.times}
                label = f"{name} ({row['trials']} trials; {result.rival})"
                self.report.figure(
                    label, ratios[workload], "{:.3f}", at_least=0.85 if threads == 1 else None
                )
            bulky = [ratio for workload, ratio in ratios.items() if is_bulky_matmul(workload)]
            for label, values in ("all", ratios.values()), ("f32 matmuls, sides from 48", bulky):
                if values:
                    self.report.figure(
                        f"geometric mean, {label}",
                        geometric_mean(values),
                        "{:.3f}",
                        at_least=1 if threads == 1 else None,
                    )

    def against_tvm(self):
        from tests.benchmarks import _metaschedule  # Here, or every race would import TVM.

        for name, workload in self.workloads(AGAINST_TVM).items():
            library = Path(tempfile.mkdtemp(dir=self.folder), "tvm.so")
            theirs = _metaschedule.tune(workload, TVM_TRIALS, library)
            start = time.perf_counter()
            # What is left of the tenth is for starting and exporting.
            [row], tuned = self.tune(workload, "--time", f"{theirs / 12:.1f}s")
            ours = time.perf_counter() - start
            entrants = {"tuned": tuned, "TVM": functools.partial(_metaschedule.loaded, library)}
            result = race(workload, entrants, self.vendors)
            self.report.raw[f"{workload} by TVM"] = {"tune": row, "times": result.times}
            self.report.section(f"Against MetaSchedule: {name}")
            self.report.figure("TVM's time", theirs, "{:.0f} s")
            self.report.figure("kdyno's share of that", ours / theirs, "{:.3f}", at_most=0.1)
            self.report.figure(
                "speed over TVM's kernel", result.speedup("tuned", "TVM"), "{:.3f}", at_least=1
            )

    def against_random(self):
        self.report.section(f"Evolution over random search, at {SEARCH_TRIALS} trials")
        ratios = []
        for name, workload in self.workloads(AGAINST_RANDOM).items():
            for seed in SEEDS:
                flags = "--trials", SEARCH_TRIALS, "--seed", seed, "--strategy"
                entrants = {
                    way: self.tune(workload, *flags, way)[1] for way in ("evolution", "random")
                }
                ratios.append(
                    race(workload, entrants, self.vendors, turns=20).speedup("evolution", "random")
                )
            self.report.raw[f"{workload} by seed"] = ratios[-len(SEEDS) :]
            self.report.figure(name, geometric_mean(ratios[-len(SEEDS) :]), "{:.3f}")
        self.report.figure(f"wins, of {len(ratios)}", sum(ratio > 1 for ratio in ratios), "{}")
        self.report.figure("geometric mean", geometric_mean(ratios), "{:.3f}", at_least=1)

    def families(self):
        (*rows, total), _ = self.tune(ROOT / "examples/networks/tvm_families.txt", "--time", "2m")
        self.report.raw["families"] = rows
        self.report.section("TVM's families, in two minutes for all")
        for row in rows:
            self.report.figure(
                f"{row['name']} ({row['trials']} trials)", row["gflops"], "{:.1f} GFLOP/s"
            )
        self.report.figure("failed candidates", sum(total["failures"].values()), "{}", at_most=0)

    def workloads(self, names):
        given = self.options.workload
        return {workload: workload for workload in given} or {n: WORKLOADS[n] for n in names}


def is_bulky_matmul(workload):
    problem = Problem.of(workload)
    return problem.function == "Matmul" and not problem.integers and min(problem.sizes[1:4]) >= 48


PARTS = {
    "vendors": Bench.against_vendors,
    "tvm": Bench.against_tvm,
    "search": Bench.against_random,
    "families": Bench.families,
}


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("part", nargs="?", choices=PARTS, help="default: all, in about 40 minutes")
    parser.add_argument(
        "--workload", action="append", default=[], help="in place of the usual ones"
    )
    parser.add_argument("--time", default="30s", help="for each workload of `vendors`")
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2], help="for `vendors`")
    options = parser.parse_args()

    report = Report(options.json)
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(options, report, folder)
        for part in [options.part] if options.part else PARTS:
            PARTS[part](bench)
    return report.finish()


if __name__ == "__main__":
    sys.exit(main())
