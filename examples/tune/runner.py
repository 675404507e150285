"""Two runners of your own: one hands its candidates to a farm, and one times them itself.

python examples/tune/runner.py [TRIALS]
"""

import dataclasses
import sys
import timeit

import numpy as np

import kdyno

MATMUL = "matmul:m=96,n=128,k=64"
TRIALS = int(sys.argv[1]) if len(sys.argv) > 1 else 32


class FixedTiming(kdyno.PyRunner):
    """Has a farm check each candidate, and time it with options of our choosing."""

    def __init__(self, farm):
        self.farm = farm

    def run(self, candidates):
        return self.farm.run(dataclasses.replace(one, number=10, repeat=3) for one in candidates)


class InProcess(kdyno.PyRunner):
    """Checks and times each candidate in this process, with no sandbox around it."""

    def run(self, candidates):
        return map(self.measure, candidates)

    def measure(self, candidate):
        kernel = kdyno.Kernel(candidate.schedule, target=candidate.target)
        a, b, c = (tensor.empty() for tensor in kernel.inputs + kernel.outputs)
        rng = np.random.default_rng(0)
        a[:], b[:], c[:] = rng.random(a.shape), rng.random(b.shape), np.nan
        seconds = min(timeit.repeat(lambda: kernel(a, b, out=c), number=10, repeat=5)) / 10
        if not np.allclose(c, a @ b):
            return kdyno.Failure("wrong_result", "it differs from NumPy")
        return seconds


with kdyno.connect() as farm:
    for runner in FixedTiming(farm), InProcess():
        print(f"{runner}: {farm.tune(MATMUL, trials=TRIALS, runner=runner)}")
