"""Sweeps the tile size of a transpose, checks each against NumPy, and compares the best.

python examples/python/sweep.py
"""

import dataclasses

import numpy as np

import kdyno

TRANSPOSE = """
enum { N = 512 };
void kernel(const float* x, float* y) {
  for (int i0 = 0; i0 + TILE <= N; i0 += TILE)
    for (int j0 = 0; j0 + TILE <= N; j0 += TILE)
      for (int i = i0; i < i0 + TILE; i++)
        for (int j = j0; j < j0 + TILE; j++) y[j * N + i] = x[i * N + j];
}
"""
TILES = [1, 8, 16, 48, 64]  # 48 does not divide 512, so that kernel leaves a border unwritten.

x = np.random.default_rng(0).random((512, 512), dtype=np.float32)
transpose = kdyno.Input(
    kdyno.Source(TRANSPOSE, "transpose.c"), [kdyno.In(x), kdyno.Out(expect=x.T)]
)


def tiled(tile):
    return dataclasses.replace(transpose, defines={"TILE": tile})


with kdyno.connect() as farm:
    times = {}
    for tile, future in zip(TILES, farm.run([tiled(TILES)]), strict=True):
        result = future.result()
        if result.ok:
            times[tile] = result.time_s
            print(f"{result.name:<22}{result.time_s * 1e6:.0f} us")
        else:
            print(f"{result.name:<22}{result.status}: {result.message}")

    best = min(times, key=times.get)
    comparison = farm.compare(tiled(1), tiled(best))
    print(f"Against TILE=1, TILE={best} is {comparison.verdict}: {comparison.speedup:.2f}x")
