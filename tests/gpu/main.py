"""Runs good and faulty kernels and two benchmarks on the first GPU, and prints a summary.

`run tune` checks sampled schedules of every op instead, and races tuned kernels with cuBLAS, cuDNN
and a device copy.

summary.json and log.txt go to $OUT, or else to a new temporary folder. The exit status is 0 if
every check passed, 1 if any failed, 2 for a wrong call, and 3 if some could only be skipped.
"""

import argparse
import contextlib
import fnmatch
import lzma
import os
import platform
import signal
import sys
import tarfile
import tempfile
import time
from pathlib import Path

from .benchmarks import BENCHMARKS
from .checks import Failed, Skipped, Summary, run_checks
from .machine import DIST, Machine, find_cuda_tool
from .tuning import tuning_checks
from .tvm_artifacts import tvm_checks
from .verdicts import FAULTY, GOOD, WORKERS

# For stopping the last check's processes.
ENDING_S = 15


def argument_parser():
    parser = argparse.ArgumentParser(
        "tests/gpu/run [tune]",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("archive", nargs="?", type=Path, help="or a folder of programs (default: that in dist/)")
    add("--only", metavar="NAMES", default="*", help="checks to run, such as 'trap,tvm_*'")
    add("--tvm", metavar="DIR", type=Path, default=DIST / "tvm", help="(default: dist/tvm)")
    add("--time", metavar="SECONDS", type=float, default=480, help="for it all (default: 480)")
    return parser


def select(checks, patterns):
    names = [check.name for check in checks]
    chosen = set()
    for pattern in patterns.split(","):
        if not (matches := fnmatch.filter(names, pattern)):
            raise ValueError(f"no check is named '{pattern}': there are {', '.join(names)}")
        chosen.update(matches)
    return [check for check in checks if check.name in chosen]


def newest_archive():
    if archives := list(DIST.glob("kdyno-*-x86_64.tar.xz")):
        return max(archives, key=lambda path: path.stat().st_mtime)
    raise ValueError(f"{DIST} holds no archive: make one with `./dev package`, and bring it along")


def unpack(archive, folder):
    """Returns the folder of programs."""
    if not archive.is_dir():
        with tarfile.open(archive) as tar:
            tar.extraction_filter = getattr(tarfile, "data_filter", None)
            tar.extractall(folder)
    root = archive.resolve() if archive.is_dir() else folder
    for pattern in ("*/bin/kdyno", "bin/kdyno", "kdyno"):
        for program in root.glob(pattern):
            return program.parent
    raise ValueError(f"{archive} does not hold kdyno")


def describe(machine):
    """Logs what explains the most failures."""
    machine.begin("this machine", 20, {})
    for name, value in sorted(os.environ.items()):
        if name in ("PATH", "LD_LIBRARY_PATH") or name.startswith(("CUDA_", "NVIDIA_VISIBLE")):
            machine.note(f"{name}={value}")
    machine.note(f"devices: {' '.join(map(str, sorted(Path('/dev').glob('nvidia*'))))}")
    for name, flag in (("nvidia-smi", "--query"), ("nvcc", "--version"), ("ncu", "--version")):
        try:
            machine.command(find_cuda_tool(name), flag)
        except (Failed, Skipped, OSError) as error:
            machine.note(error)


def main():
    started = time.monotonic()
    parser = argument_parser()
    tunes = sys.argv[1:2] == ["tune"]
    options = parser.parse_args(sys.argv[1 + tunes :])
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with tempfile.TemporaryDirectory(prefix="kdyno-gpu-", ignore_cleanup_errors=True) as scratch:
        try:
            # The faults come late, in case one leaves the GPU in a bad state.
            everything = [*GOOD, *tvm_checks(options.tvm.resolve()), *BENCHMARKS, *FAULTY, *WORKERS]
            checks = select(tuning_checks() if tunes else everything, options.only)
            archive = options.archive or newest_archive()
            programs = unpack(archive, Path(scratch) / "unpacked")
            out = Path(os.environ.get("OUT") or tempfile.mkdtemp(prefix="kdyno-gpu-results-"))
            out.mkdir(parents=True, exist_ok=True)
        except (ValueError, OSError, EOFError, tarfile.TarError, lzma.LZMAError) as error:
            parser.error(str(error))

        about = {"archive": archive.name, "system": platform.platform(), "python": sys.version}
        summary = Summary(checks, about, out / "summary.json")
        with open(out / "log.txt", "w") as log:
            machine = Machine(programs, Path(scratch), log)
            try:
                with contextlib.suppress(KeyboardInterrupt):
                    describe(machine)
                    run_checks(checks, machine, started + options.time - ENDING_S, summary)
            finally:
                machine.stop_farm()
    print(f"\n{summary.text()} in {time.monotonic() - started:.0f} s. Details are in {out}")
    return summary.exit_status()
