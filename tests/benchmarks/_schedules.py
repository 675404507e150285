"""Schedules written by hand, with the public primitives, for the vectors of this machine."""

from pathlib import Path

import kdyno

AVX512 = " avx512f " in Path("/proc/cpuinfo").read_text()
# 12 of AVX2's 16 registers hold sums, or 24 of AVX-512's 32.
TILE_ROWS, TILE_COLUMNS = (6, 64) if AVX512 else (6, 16)
BLOCK_COLUMNS = 64


def matmul(workload):
    s = kdyno.Schedule(workload)
    tile = s.cache_write("c")
    i0, i1 = s.split("c.i", TILE_ROWS)
    j0, j1, j2 = s.split("c.j", BLOCK_COLUMNS // TILE_COLUMNS, TILE_COLUMNS)
    s.reorder(j0, i0, j1, i1, j2)
    s.unroll(i1)
    s.vectorize(j2)
    s.compute_at(tile, j1)
    _sum_in_registers(s, f"{tile}.k", f"{tile}.i", f"{tile}.j")
    _pack_panels(s, tile, "b", j0)
    return s


def convolution(workload):
    s = kdyno.Schedule(workload)
    tile = s.cache_write("y")
    # Four pixels divide a row of 56. Six would leave two, too few to hide an addition's latency.
    w0, w1 = s.split("y.ow", 4)
    c0, c1 = s.split("y.co", TILE_COLUMNS)
    s.reorder(w0, c0, w1, c1)
    s.unroll(w1)
    s.vectorize(c1)
    s.compute_at(tile, c0)
    s.reorder(*(f"{tile}.{loop}" for loop in ("kh", "kw", "ci", "ow", "co")))
    _sum_in_registers(s, f"{tile}.ci", f"{tile}.ow", f"{tile}.co")
    _pack_panels(s, tile, "weight", "root")
    s.vectorize("x_pad.c")
    return s


def _sum_in_registers(s, terms, rows, columns):
    k0, k1 = s.split(terms, 4)
    s.reorder(k0, k1, rows, columns)
    s.unroll(k1)
    s.unroll(rows)
    s.vectorize(columns)


def _pack_panels(s, tile, tensor, location):
    """Copies `tensor` so that what one tile reads of it is contiguous."""
    copy = s.cache_read(tile, tensor)
    s.compute_at(copy, location)
    *terms, columns = s.loops_of(copy)
    panel, lane = s.split(columns, TILE_COLUMNS)
    s.pack(panel, *terms, lane)
    s.vectorize(lane)
