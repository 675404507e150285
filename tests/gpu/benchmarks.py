"""kdyno against Nsight Compute and Triton's do_bench, in turn, on the very same cubins."""

import csv
import importlib.util
import itertools
import json
import re
import sys
import time
from statistics import median

from . import peer
from .checks import Check, Skipped, require
from .machine import find_cuda_tool
from .verdicts import N, expect, kernel, vectors

# A round takes about 2 ns on an H100, so that these last from 2 us to 10 ms.
NSIGHT_ROUNDS = (100, 1_500, 10_000, 50_000, 500_000, 5_000_000)
STREAMED = 1 << 24  # Elements: more than L2 holds.
SWEEP_ROUNDS = range(8, 520, 8)
SWEEP_PASSES = 3
DURATION = "gpu__time_duration.sum"
CANNOT_PROFILE = re.compile(r".*(ERR_NVGPUCTRPERM|Failed to initialize the profiler).*")


def cubins(machine, source, *flags, n=N):
    """Builds as `kdyno run` does, with a thread for each element, and describes each for a peer."""
    launch = {"grid": n // 256, "block": 256}
    flags += (*vectors(n), *launch_flags(launch), "--artifact-dir", machine.scratch / "cubins")
    (request,) = machine.kdyno("build", *kernel(source), *flags)
    kernels = []
    for candidate in request["inputs"]:
        name, code = candidate["name"], candidate["kernel"]
        require("artifact" in code, f"{name} does not build: {code['build'].get('error')}")
        built = machine.scratch / "cubins" / code["artifact"]
        file = built.rename(built.with_suffix(".cubin"))
        kernels.append({"name": name, "file": str(file), "entry": code["entry"], "n": n} | launch)
    return kernels


def chains(machine, rounds):
    return cubins(machine, "chain", "-D", "ROUNDS=" + ",".join(map(str, rounds)))


def launch_flags(launch):
    return ("--grid", launch["grid"], "--block", launch["block"])


def kdyno_times(machine, kernels):
    """Of kernels that have the same entry, arguments and launch."""
    first = kernels[0]
    flags = ("--entry", first["entry"], *vectors(first["n"]), *launch_flags(first))
    rows = machine.kdyno("run", *(one["file"] for one in kernels), *flags)
    return [row["time_s"] for row in expect(rows, *["ok"] * len(kernels), checked=False)]


def peer_command(machine, mode, kernels):
    file = machine.scratch / f"{mode}.json"
    file.write_text(json.dumps(kernels))
    return (sys.executable, peer.__file__, mode, file)


def parse_nsight(output):
    """The seconds of each launch, from a raw page: a row of names, one of units, then launches."""
    rows = list(csv.DictReader(line for line in output.splitlines() if line.startswith('"')))
    require(rows and DURATION in rows[0], f"ncu printed no durations: {output[-300:]}")
    unit = rows[0][DURATION]
    require(unit in ("ns", "nsecond"), f"ncu's durations are in '{unit}'")
    return [float(row[DURATION].replace(",", "")) / 1e9 for row in rows[1:]]


def nsight_times(machine, ncu, kernels):
    controls = ("--clock-control", "none", "--cache-control", "none")
    page = ("--metrics", DURATION, "--page", "raw", "--csv", "--print-units", "base")
    # In some locales, a full stop separates thousands.
    job = machine.command(
        ncu, *controls, *page, *peer_command(machine, "launch", kernels), LC_ALL="C"
    )
    if refusal := CANNOT_PROFILE.search(job.output + job.errors):
        raise Skipped(f"ncu cannot profile here: {refusal[0]}")
    require(job.status == 0, job.complaint())
    times = machine.figures["launches_s"] = parse_nsight(job.output)
    wanted = peer.LAUNCHES * len(kernels)
    require(len(times) == wanted, f"ncu saw {len(times)} launches, not {wanted}")
    # A kernel's first launches warm the caches.
    return [median(times[i + 3 : i + peer.LAUNCHES]) for i in range(0, wanted, peer.LAUNCHES)]


def judge_accuracy(names, own_times, nsight):
    lines, missed = [], False
    for name, own, true in zip(names, own_times, nsight, strict=True):
        miss = abs(own - true) > max(0.03 * true, 1e-6)
        missed |= miss
        lines.append(f"{own * 1e6:9.2f} us, ncu {true * 1e6:9.2f}  {name}{'  MISSED' * miss}")
    require(not missed, "\n".join(lines))
    return "\n".join(lines)


def nsight_compute(machine):
    computing = chains(machine, NSIGHT_ROUNDS)
    streaming = cubins(machine, "twice", n=STREAMED)
    kernels = computing + streaming
    names = machine.figures["names"] = [one["name"] for one in kernels]
    own = kdyno_times(machine, computing) + kdyno_times(machine, streaming)
    machine.figures["kdyno_s"] = own
    nsight = machine.figures["nsight_s"] = nsight_times(machine, find_cuda_tool("ncu"), kernels)
    return judge_accuracy(names, own, nsight)


def rate_and_gap(passes):
    """Kernels a second, and the median gap between a kernel's times in one pass and the next."""
    reruns = itertools.pairwise(one["times"] for one in passes)
    gap = median(abs(a - b) / min(a, b) for pair in reruns for a, b in zip(*pair, strict=True))
    return median(len(one["times"]) / one["seconds"] for one in passes), gap


def judge_sweep(own_passes, triton_passes):
    (rate, gap), (triton_rate, triton_gap) = map(rate_and_gap, (own_passes, triton_passes))
    slow, unsteady = rate < 10 * triton_rate, gap > triton_gap
    found = (
        f"{rate:.1f} kernels a second, do_bench {triton_rate:.1f}: {rate / triton_rate:.1f}x"
        f"{'  MISSED 10x' * slow}\n"
        f"gap between reruns {gap:.2%}, do_bench {triton_gap:.2%}{'  MISSED' * unsteady}"
    )
    require(not (slow or unsteady), found)
    return found


def triton_do_bench(machine):
    """kdyno's clock runs over a whole command, and Triton's only over its loop."""
    if missing := [name for name in ("triton", "torch") if not importlib.util.find_spec(name)]:
        raise Skipped(f"{sys.executable} has no {' or '.join(missing)}")
    kernels = chains(machine, SWEEP_ROUNDS)
    own = machine.figures["kdyno"] = []
    triton = machine.figures["do_bench"] = []
    for _ in range(SWEEP_PASSES):
        started = time.perf_counter()
        times = kdyno_times(machine, kernels)
        own.append({"seconds": time.perf_counter() - started, "times": times})
        job = machine.succeed(*peer_command(machine, "do_bench", kernels))
        triton.append(json.loads(job.output.splitlines()[-1]))
    return judge_sweep(own, triton)


BENCHMARKS = [Check("nsight_compute", nsight_compute, 75), Check("do_bench", triton_do_bench, 120)]
