"""Schedules a matmul, and has the farm check and time it.

python examples/schedule/matmul.py
"""

import sys

import kdyno

s = kdyno.Schedule("matmul:m=256,n=256,k=256")
panel = s.cache_read("c", "b")
tile = s.cache_write("c")

# Tiles of 6 by 16, a column of them at a time.
i0, i1 = s.split("c.i", 6)
j0, j1 = s.split("c.j", 16)
s.reorder(j0, i0, i1, j1)
s.unroll(i1)
s.vectorize(j1)

# Each tile is summed in registers.
s.compute_at(tile, i0)
s.reorder(f"{tile}.k", f"{tile}.i", f"{tile}.j")
s.unroll(f"{tile}.i")
s.vectorize(f"{tile}.j")

# The tiles of a column share a dense copy of their part of b.
s.compute_at(panel, j0)
s.vectorize(f"{panel}.d1")
print(s, end="")

with kdyno.connect() as farm:
    [future] = farm.run([s])
    result = future.result()
if not (result.ok and result.checked):
    sys.exit(result.message)
print(f"Correct, at {result.gflops:.1f} GFLOP/s")
