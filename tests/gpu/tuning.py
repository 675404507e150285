"""The checks of `run tune`: sampled schedules of every op, then tuned kernels against vendors'."""

import functools
import importlib.util
import json
import sys
from pathlib import Path
from statistics import median

from .checks import Check, Skipped, require
from .verdicts import expect

SEEDS = 6
# No size suits a tile, and each takes several blocks.
SAMPLED = (
    "matmul:m=333,n=257,k=131,bias=true,activation=gelu",
    "matmul:m=512,n=384,k=512,dtype=f16",
    "matmul:m=333,n=257,k=131,dtype=f16,transpose_a=true,transpose_b=true",
    "matmul:m=200,n=136,k=264,dtype=bf16,batch=3",
    "matmul:m=333,n=264,k=208,dtype=i8",
    "conv1d:n=3,w=301,ci=24,co=72,k=3,stride=2,pad=1,dtype=f64",
    "conv2d:n=2,h=29,w=27,ci=40,co=72,k=3,pad=1,dtype=f16,bias=true,activation=relu",
    "conv2d:n=2,h=29,w=27,ci=24,co=48,k=3,pad=1,groups=4",
    "conv2d_transpose:n=2,h=9,w=7,ci=40,co=24,k=4,stride=2,pad=1",
    "conv3d:n=1,d=7,h=11,w=9,ci=32,co=40,k=3,pad=1,dtype=i8",
    "depthwise_conv2d:n=2,h=57,w=55,c=44,k=3,pad=1",
    "pool1d:n=3,w=1001,c=44,k=2",
    "pool2d:n=2,h=57,w=55,c=44,k=3,stride=2,pad=1",
    "pool3d:n=1,d=9,h=21,w=19,c=44,k=2,op=avg",
    "elementwise:op=add,shape=1001x333,shape_b=333",
    "transpose:shape=1001x333",
    "reduce:shape=3001x77,axes=0",
    "reduce:shape=1000003,axes=0,op=max",
    "softmax:m=301,n=1000",
    "softmax:m=3,n=50001",
    "layer_norm:m=301,n=772,dtype=f16",
    "rms_norm:m=301,n=4099",
)

CONVOLUTION = "conv2d:n=32,h=28,w=28,ci=128,co=128,k=3,pad=1"
# The workload, the seconds that it is tuned for, and the least share of its rival's speed. The
# rows do not fit in L2, and yet take the worker only seconds to evaluate.
RACES = {
    "matmul_2048_f32": ("matmul:m=2048,n=2048,k=2048", 60, 0.85),
    "matmul_2048_f16": ("matmul:m=2048,n=2048,k=2048,dtype=f16", 60, 0.55),
    "matmul_4096_f32": ("matmul:m=4096,n=4096,k=4096", 60, 0.85),
    "matmul_4096_f16": ("matmul:m=4096,n=4096,k=4096,dtype=f16", 60, 0.55),
    "softmax": ("softmax:m=4096,n=4096", 30, 0.8),
    "layer_norm": ("layer_norm:m=4096,n=4096", 30, 0.8),
    "conv2d_f32": (CONVOLUTION, 10, None),
    "conv2d_f16": (f"{CONVOLUTION},dtype=f16", 10, None),
}


def op_of(workload):
    return workload.partition(":")[0]


def samples(machine, workloads):
    candidates = ("--schedule", "default", "--seed", f"1..{SEEDS}", "--target", "cuda")
    for workload in workloads:
        rows = machine.kdyno("run", "--op", workload, *candidates)
        machine.figures[workload] = [row["time_s"] for row in expect(rows, *["ok"] * (SEEDS + 1))]


def judge_race(race, goal):
    """A share is the median over rounds, in each of which the two ran in turn."""
    share = median(theirs / own for own, theirs in zip(race["own_s"], race["rival_s"], strict=True))
    missed = goal is not None and share < goal
    found = (
        f"{share:.1%} of {race['rival']}: {median(race['own_s']) * 1e6:.1f} us against "
        f"{median(race['rival_s']) * 1e6:.1f}, after {race['trials']} trials"
        f"{f'  MISSED {goal:.0%}' if missed else ''}"
    )
    require(not missed, found)
    return found


def tuned(machine, workload, seconds, goal):
    if not importlib.util.find_spec("torch"):
        raise Skipped(f"{sys.executable} has no torch, through which cuBLAS and cuDNN are called")
    out = machine.scratch / "tuned"
    flags = ("--target", "cuda", "--time", f"{seconds}s", "--export", out)
    row = machine.figures["tuning"] = machine.kdyno("tune", workload, *flags)[-1]
    require(row.get("checked"), f"tuning found no checked kernel: {row}")
    faults = row["failures"].keys() & {"wrong_result", "bad_write", "crash"}
    require(not faults, f"some candidates were faulty: {row['failures']}")
    rivals = Path(__file__).with_name("rivals.py")
    job = machine.succeed(sys.executable, rivals, workload, out / "kernel.ptx")
    race = machine.figures["race"] = json.loads(job.output.splitlines()[-1])
    return judge_race(race | {"trials": row["trials"]}, goal)


def tuning_checks():
    by_op = {}
    for workload in SAMPLED:
        by_op.setdefault(op_of(workload), []).append(workload)
    checks = [
        Check(f"samples_{op}", functools.partial(samples, workloads=workloads))
        for op, workloads in by_op.items()
    ]
    for name, (workload, seconds, goal) in RACES.items():
        race = functools.partial(tuned, workload=workload, seconds=seconds, goal=goal)
        checks.append(Check(name, race, seconds + 40))
    return checks
