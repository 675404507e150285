"""Tunes a matmul, calls the result on NumPy arrays, and exports it for C.

python examples/tune/matmul.py [TRIALS]
"""

import sys
import tempfile

import numpy as np

import kdyno

MATMUL = "matmul:m=96,n=128,k=64"
TRIALS = int(sys.argv[1]) if len(sys.argv) > 1 else 128


def show(tuning):
    print(f"\r{tuning}\033[K", end="\n" if tuning.done else "", file=sys.stderr, flush=True)


with kdyno.connect() as farm:
    tuning = farm.tune(MATMUL, trials=TRIALS, on_progress=show)
    print(tuning.schedule)
    # Any later program gets it from the records.
    best = farm.best(MATMUL)

rng = np.random.default_rng(0)
a = rng.random((96, 64), dtype=np.float32)
b = rng.random((64, 128), dtype=np.float32)
np.testing.assert_allclose(best.kernel(a, b), a @ b, rtol=1e-5)
print(f"Agrees with NumPy, at {best.gflops:.1f} GFLOP/s")

with tempfile.TemporaryDirectory() as folder:
    print("Exported", *sorted(path.name for path in best.export(folder)))
