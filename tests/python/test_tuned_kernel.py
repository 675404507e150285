"""kdyno.Kernel, which calls a schedule on arrays."""

import ctypes
import gc
import platform
import subprocess
import sys
import threading
import tracemalloc
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

import kdyno
from tests.harness import wait_until

MATMUL = "matmul:m=6,n=20,k=6"


def compiled(op, **options):
    return kdyno.Kernel(kdyno.Schedule.default(op), **options)


def filled(spec, seed=0):
    """With small integers, whose sums are exact."""
    array = spec.empty()
    array[...] = np.random.default_rng(seed).integers(-3, 4, spec.shape)
    return array


def misaligned(array):
    memory = kdyno.TensorSpec("", "uint8", (array.nbytes + 1,)).empty()
    copy = np.ndarray(array.shape, array.dtype, memory, offset=1)
    copy[...] = array
    return copy


LAYOUTS = {
    "in place": lambda array: array,
    "misaligned": misaligned,
    "column-major": np.asfortranarray,
    "strided": lambda array: np.repeat(array, 2, axis=1)[:, ::2],
    "reversed": lambda array: array[::-1].copy()[::-1],
}


class Foreign:
    """Another library's tensor, which offers nothing but DLPack."""

    def __init__(self, array, device=1):
        self.array = array
        self.device = device

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.device, 0


class OldForeign(Foreign):
    def __dlpack__(self, stream=None):
        return self.array.__dlpack__()


class ForeignBf16(OldForeign):
    """NumPy exports no bf16, so this exports the bits and corrects the DLTensor's type code."""

    def __dlpack__(self, stream=None):
        capsule = self.array.view(np.uint16).__dlpack__()
        signature = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
        tensor = signature(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor")
        ctypes.c_uint8.from_address(tensor + 20).value = 4
        return capsule


@pytest.fixture(scope="module")
def matmul():
    return compiled(MATMUL)


@pytest.fixture
def operands(matmul):
    return [filled(spec, seed) for seed, spec in enumerate(matmul.inputs + matmul.outputs)]


def test_it_describes_itself(matmul):
    assert matmul.outputs == (kdyno.TensorSpec("c", "float32", (6, 20)),)
    assert matmul.target["kind"] == "llvm"
    tensors = "(a: float32[6, 6], b: float32[6, 20]) -> c: float32[6, 20]"
    assert repr(matmul) == f"<kdyno.Kernel {MATMUL} {tensors}>"


@pytest.mark.parametrize("wrap", [np.asarray, Foreign, OldForeign])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout_of_any_library(matmul, operands, layout, wrap):
    a, b, c = map(LAYOUTS[layout], operands)
    np.testing.assert_array_equal(matmul(wrap(a), wrap(b)), a @ b)
    out = wrap(c)
    assert matmul(wrap(a), wrap(b), out=out) is out
    np.testing.assert_array_equal(c, a @ b)


def test_inputs_may_be_shared_broadcast_and_read_only(matmul):
    ones = np.broadcast_to(np.float32(1), (6, 20))
    assert (matmul(ones[:, :6], Foreign(ones)) == 6).all()


def test_a_foreign_tensor_is_released(matmul, operands):
    a, b, _ = operands
    copy = a.copy()
    alive = weakref.ref(copy)
    matmul(Foreign(copy), b)
    matmul(OldForeign(copy), b)
    del copy
    assert alive() is None


def test_only_an_unsuitable_array_is_copied():
    kernel = compiled(kdyno.Op("input x: f32[512, 512]\ny[i, j] = x[i, j] + 1"))
    x, y = filled(kernel.inputs[0]), kernel.outputs[0].empty()

    def copies(x, y):
        tracemalloc.start()
        kernel(x, out=y)
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return peak // 2**20

    assert copies(x, y) == copies(Foreign(x), OldForeign(y)) == 0
    assert copies(misaligned(x), y) == copies(x, y.T) == 1


@pytest.mark.parametrize(
    ("call", "complaint"),
    [
        (lambda k, a, b, c: k(a), r"2 inputs \(a: float32\[6, 6\], b: .*given 1$"),
        (lambda k, a, b, c: k(a, b, c), "given 3. Outputs go in out="),
        (lambda k, a, b, c: k(a, b, out=(c, c)), "1 output .*given 2"),
        (lambda k, a, b, c: k(a.tolist(), b), "a is a list"),
        (lambda k, a, b, c: k(a, b.astype(float)), "b is float64, .* for float32"),
        (lambda k, a, b, c: k(a, Foreign(b.astype("i4"))), "b is int32, .* for float32"),
        (lambda k, a, b, c: k(a, b.astype(">f4")), "b is >f4"),
        (lambda k, a, b, c: k(a, Foreign(b.astype(">f4"))), "b cannot be exported"),
        (lambda k, a, b, c: k(a, b.T), r"b has the shape \(20, 6\), .* \(6, 20\)"),
        (lambda k, a, b, c: k(a, b, out=c.ravel()), r"c has the shape \(120,\)"),
        (lambda k, a, b, c: k(Foreign(a, device=2), b), "a is on a CUDA device"),
        (lambda k, a, b, c: k(a, b, out=np.broadcast_to(c, c.shape)), "output c is read-only"),
        (lambda k, a, b, c: k(a, b, out=Foreign(np.broadcast_to(c, c.shape))), "c is read-only"),
        (lambda k, a, b, c: k(a, c, out=c), "c overlaps b"),
        (lambda k, a, b, c: k(c[:, 3:9], b, out=Foreign(c)), "c overlaps a"),
        (lambda k, a, b, c: k(a, b, out=np.ndarray(c.shape, "f4", c, 0, (4, 4))), "one another"),
    ],
)
def test_a_wrong_call_is_refused_and_writes_nothing(matmul, operands, call, complaint):
    before = operands[2].copy()
    with pytest.raises(kdyno.InputError, match=complaint):
        call(matmul, *operands)
    np.testing.assert_array_equal(operands[2], before)


def test_a_workload_is_no_schedule():
    with pytest.raises(kdyno.InputError, match=r"Schedule\.default"):
        kdyno.Kernel(MATMUL)


def test_columns_of_one_array_do_not_overlap(matmul, operands):
    a, b, c = operands
    both = np.hstack([b, c])
    matmul(a, both[:, :20], out=both[:, 20:])
    np.testing.assert_array_equal(both, np.hstack([b, a @ b]))


def test_an_op_of_your_own_with_two_outputs():
    text = "input x: i32[n]\ntwice[i] = x[i] * 2\nnext[i] = x[i] + 1\noutput twice, next"
    kernel = compiled(kdyno.Op(text, {"n": 5}))
    x = np.arange(5, dtype=np.int32)
    twice, following = kernel(x)
    assert (twice.tolist(), following.tolist()) == ([0, 2, 4, 6, 8], [1, 2, 3, 4, 5])
    with pytest.raises(kdyno.InputError, match="next overlaps twice"):
        kernel(x, out=(twice, twice))


@pytest.mark.parametrize("dtype", ["f16", "i8"])
def test_other_dtypes(dtype):
    kernel = compiled(f"{MATMUL},dtype={dtype}")
    a, b = map(filled, kernel.inputs)
    np.testing.assert_array_equal(kernel(a, Foreign(b)), a.astype(float) @ b)


def test_bf16_from_ml_dtypes_from_dlpack_and_as_bits():
    kernel = compiled(f"{MATMUL},dtype=bf16")
    a, b = map(filled, kernel.inputs)
    expected = a.astype(float) @ b.astype(float)
    c = kernel(a, b.view(np.uint16))
    assert c.dtype == ml_dtypes.bfloat16
    np.testing.assert_array_equal(c.astype(float), expected)
    out = np.zeros(c.shape, c.dtype, order="F")
    kernel(ForeignBf16(a), ForeignBf16(b), out=ForeignBf16(out))
    np.testing.assert_array_equal(out.astype(float), expected)
    with pytest.raises(kdyno.InputError, match=r"a is float16, .* for bfloat16"):
        kernel(a.view(np.float16), b)


def test_bf16_is_bits_without_ml_dtypes():
    script = """
import sys; sys.modules["ml_dtypes"] = None
import kdyno, numpy as np
one = np.full((1, 1), 0x3F80, np.uint16)
print(repr(kdyno.Kernel(kdyno.Schedule("matmul:m=1,n=1,k=1,dtype=bf16"))(one, one)))
"""
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert printed == f"array([[{0x3F80}]], dtype=uint16)\n"


def test_a_parallel_kernel_serves_several_callers_and_takes_its_threads_with_it():
    schedule = kdyno.Schedule("matmul:m=64,n=16,k=8")
    schedule.parallel("c.i")
    kernel = kdyno.Kernel(schedule, threads=3)
    tasks = Path("/proc/self/task")
    before = set(tasks.iterdir())
    kernel(*map(filled, kernel.inputs))
    pool = set(tasks.iterdir()) - before
    assert len(pool) == 2

    def check(seed, kernel=kernel):
        a, b = (filled(spec, seed) for spec in kernel.inputs)
        return np.array_equal(kernel(a, b), a @ b)

    with ThreadPoolExecutor(4) as callers:
        assert all(callers.map(check, range(40)))
    del kernel, check
    gc.collect()
    wait_until(lambda: not pool & set(tasks.iterdir()), "the pool's threads to end")


def test_python_runs_during_a_call():
    kernel = kdyno.Kernel(kdyno.Schedule("matmul:m=256,n=256,k=256"))
    a, b, c = map(filled, kernel.inputs + kernel.outputs)
    seen = threading.Event()

    def call():
        while not seen.is_set():
            c[...] = np.nan
            kernel(a, b, out=c)

    def half_written():
        corners = c[:: len(c) - 1, 0].tolist()  # In one step, under the GIL.
        return not np.isnan(corners[0]) and np.isnan(corners[1])

    with ThreadPoolExecutor(1) as caller:
        caller.submit(call)
        try:
            wait_until(half_written, "a glimpse of a call in progress")
        finally:
            seen.set()


@pytest.mark.skipif(platform.machine() != "x86_64", reason="it names an x86 extension")
@pytest.mark.parametrize(
    ("target", "reason"),
    [
        # No processor has both.
        ("llvm -mcpu=x86-64 -mattr=+xop,+avx512f", "lacks .*(xop|avx512f)"),
        ("llvm -mtriple=aarch64-linux-gnu -mcpu=neoverse-n1", "is x86_64, not aarch64"),
    ],
)
def test_code_for_another_processor_is_refused(target, reason):
    with pytest.raises(kdyno.InputError, match=f"this machine cannot run the kernel: it {reason}"):
        kdyno.Kernel(kdyno.Schedule(MATMUL), target=target)
