"""Workloads as OpenBLAS and oneDNN run them."""

import ctypes
import functools
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np


@dataclass
class Problem:
    function: str  # In vendors.cc.
    sizes: tuple
    ways: tuple
    shapes: list  # Of the inputs, then the output.
    integers: bool = False

    @staticmethod
    def of(workload):
        op, _, fields = workload.partition(":")
        values = dict(field.split("=") for field in fields.split(","))
        try:
            return _OPS[op](**{k: int(v) if v.isdigit() else v for k, v in values.items()})
        except (KeyError, TypeError) as error:
            raise SystemExit(f"there is no peer for {workload}: {error}") from error

    def tensors(self):
        """Aligned to 64 bytes."""
        random = np.random.default_rng(0)
        *inputs, output = self.shapes
        if not self.integers:
            return [_aligned(random.standard_normal(shape, np.float32)) for shape in self.shapes]
        # Without VNNI, oneDNN is wrong beyond these values, or wherever they are odd.
        factors = [2 * random.integers(-32, 32, shape, np.int8) for shape in inputs]
        return [*map(_aligned, factors), _aligned(np.zeros(output, np.int32))]


class Vendors:
    def __init__(self, library):
        self._library = ctypes.CDLL(library)

    @staticmethod
    def build(folder):
        """Returns the library's path."""
        library = Path(folder, "vendors.so")
        compiler = Path(os.environ["KDYNO_TOOLCHAIN"], "bin/clang++")
        source = Path(__file__).with_name("vendors.cc")
        flags = "-std=c++20", "-O2", "-shared", "-fPIC", "-lopenblas", "-ldnnl"
        subprocess.run([compiler, source, "-o", library, *flags], check=True)
        return library

    def calls(self, problem, tensors):
        """A function of no arguments for each way."""
        prepare = getattr(self._library, problem.function)
        prepare.restype = ctypes.c_void_p
        sizes = (ctypes.c_int * len(problem.sizes))(*problem.sizes)
        pointers = (ctypes.c_void_p * len(tensors))(*(tensor.ctypes.data for tensor in tensors))
        prepared = {way: prepare(way.encode(), sizes, pointers) for way in problem.ways}
        return {
            way: functools.partial(self._library.Run, ctypes.c_void_p(call))
            for way, call in prepared.items()
        }


def _aligned(values):
    memory = np.empty(values.nbytes + 64, np.uint8)
    start = -memory.ctypes.data % 64
    tensor = memory[start : start + values.nbytes].view(values.dtype).reshape(values.shape)
    tensor[...] = values
    return tensor


def _matmul(m, n, k, batch=1, transpose_b="false", dtype="f32"):
    transposed = transpose_b in (1, "true")
    integers = {"f32": False, "i8": True}[dtype]
    ways = ("OpenBLAS",) * (not integers) + ("oneDNN gemm", "oneDNN plain", "oneDNN packed")
    shapes = [(batch, m, k), (batch, n, k) if transposed else (batch, k, n), (batch, m, n)]
    return Problem("Matmul", (batch, m, n, k, transposed, integers), ways, shapes, integers)


def _conv2d(n, h, w, ci, co, k, stride=1, pad=0, groups=1):
    oh, ow = ((side + 2 * pad - k) // stride + 1 for side in (h, w))
    ways = ("OpenBLAS",) * (groups == 1) + ("oneDNN nhwc", "oneDNN blocked")
    shapes = [(n, h, w, ci), (k, k, ci // groups, co), (n, oh, ow, co)]
    return Problem("Convolution", (n, h, w, ci, co, k, stride, pad, groups), ways, shapes)


_OPS = {
    "matmul": _matmul,
    "conv2d": _conv2d,
    "depthwise_conv2d": lambda c, **window: _conv2d(ci=c, co=c, groups=c, **window),
    "softmax": lambda m, n: Problem("Softmax", (m, n), ("oneDNN",), [(m, n)] * 2),
    "layer_norm": lambda m, n: Problem(
        "LayerNorm", (m, n), ("oneDNN",), [(m, n), (n,), (n,), (m, n)]
    ),
}
