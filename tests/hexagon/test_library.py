"""What the harness supplies: how arguments arrive, and each routine against NumPy's."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import pytest

from tests.harness import Farm
from tests.hexagon.kernels import HEADERS, HEXAGON, VECTORS, copying, judge_c
from tests.verdicts.judge import Case

Array = Any
RANDOM = np.random.default_rng(0)

EXACT: dict[str, Callable[..., Array]] = {
    "x / y": np.divide,
    "x * y": np.multiply,
    "sqrt@(x)": lambda x, _: np.sqrt(x),
    "fmod@(x, y)": np.fmod,
    "fmin@(x, y)": np.fmin,
    "floor@(x)": lambda x, _: np.floor(x),
    "ceil@(x)": lambda x, _: np.ceil(x),
    "trunc@(x)": lambda x, _: np.trunc(x),
    "rint@(x)": lambda x, _: np.rint(x),
    "round@(x)": lambda x, _: np.trunc(x) + np.copysign(abs(np.modf(x)[0]) >= 0.5, x),
    "ldexp@(x, -70)": lambda x, _: np.ldexp(x, -70),
    "(__fp16)x": lambda x, _: x.astype(np.float16),
}
APPROXIMATE: dict[str, Callable[..., Array]] = {
    **{
        f"{name}@(x)": lambda x, _, name=name: getattr(np, name)(x)
        for name in "exp exp2 expm1 log log2 log10 log1p tanh".split()
    },
    "erf@(x)": lambda x, _: np.vectorize(math.erf)(x),
    "pow@(x, y)": np.power,
    "sin@(fmod@(x, 1000))": lambda x, _: np.sin(np.fmod(x, 1000)),
    "cos@(fmod@(x, 1000))": lambda x, _: np.cos(np.fmod(x, 1000)),
}


def check(
    farm: Farm, c_type: str, x: Array, y: Array, expected: dict[str, Array], rtol: float
) -> None:
    """Has the worker compare each C expression of x and y with its expected values."""
    stores = "".join(f"z[{row * len(x)} + i] = {text};" for row, text in enumerate(expected))
    source = f"""{HEADERS}
        void kernel(const {c_type}* xs, const {c_type}* ys, {c_type}* z) {{
          for (int i = 0; i < {len(x)}; i++) {{ {c_type} x = xs[i], y = ys[i]; {stores} }}
        }}"""
    for name, values in ("x", x), ("y", y), ("z", np.array(list(expected.values()), x.dtype)):
        np.save(farm.folder / f"{name}.npy", values)
    tensors = "--in", "x.npy", "--in", "y.npy", "--out", "z.npy"
    tolerance = "--rtol", rtol, "--atol", np.finfo(x.dtype).tiny if rtol else 0
    file = farm.write("routines.c", source)
    [row] = farm("run", file, *tensors, *tolerance, "--target", "qcom/hexagon-v66").rows
    if "mismatch" in row:
        which, i = row["mismatch"]["index"]
        pytest.fail(f"{list(expected)[which]} of {x[i]!r} and {y[i]!r}: {row['message']}")
    assert (row["status"], row["checked"]) == ("ok", True), row["message"]


def real_pairs(dtype: type) -> tuple[Array, Array]:
    info = np.finfo(dtype)
    edges = np.array([0, 0.5, 1, 1.5, 2.5, 3, 65520, info.max, info.smallest_subnormal, np.inf])
    edges = np.concatenate([edges, -edges, [np.nan]])
    any_size = 2 ** RANDOM.uniform(info.minexp - 20, info.maxexp - 1, (2, 500))
    drawn = np.concatenate([RANDOM.normal(0, 4, (2, 1000)), any_size], axis=1)
    grid = np.reshape(np.meshgrid(edges, edges), (2, -1))
    return tuple(np.concatenate([grid, drawn], axis=1).astype(dtype))


@pytest.mark.parametrize(("c_type", "dtype"), [("float", np.float32), ("double", np.float64)])
def test_math(simulator: Farm, c_type: str, dtype: type) -> None:
    x, y = real_pairs(dtype)
    suffix = "f" if c_type == "float" else ""
    for functions, rtol in (EXACT, 0), (APPROXIMATE, 2e-7 if suffix else 1e-12):
        wide = dtype if functions is EXACT else np.float64
        with np.errstate(all="ignore"):
            expected = {
                text.replace("@", suffix): function(x.astype(wide), y.astype(wide)).astype(dtype)
                for text, function in functions.items()
            }
        check(simulator, c_type, x, y, expected, rtol)


@pytest.mark.parametrize("name", ["int32", "uint32", "int64", "uint64"])
def test_division(simulator: Farm, name: str) -> None:
    info = np.iinfo(name)
    x, y = RANDOM.integers(info.min, info.max, (2, 2000), name, endpoint=True) >> RANDOM.integers(
        0, info.bits, (2, 2000), name
    )
    y[y == 0] = 1
    rest = np.fmod(x, y)
    check(simulator, f"{name}_t", x, y, {"x / y": (x - rest) // y, "x % y": rest}, rtol=0)


def test_arguments_of_every_size_arrive_in_registers_and_on_the_stack(simulator: Farm) -> None:
    values = [
        ("int64_t", "i64", "-5000000000"),
        ("int8_t", "i8", "-3"),
        ("double", "f64", "0.1"),
        ("uint16_t", "u16", "65535"),
        ("uint64_t", "u64", "9000000000"),
        ("float", "f32", "-1.5"),
    ]
    parameters = "".join(f"{c_type} a{i}, " for i, (c_type, *_) in enumerate(values))
    claims = "".join(f"assert(a{i} == {value});" for i, (*_, value) in enumerate(values))
    source = f"""{HEADERS} void kernel(int8_t* x, {parameters} int8_t* y) {{
        assert((uintptr_t)x % 128 == 0 && (uintptr_t)y % 128 == 0); {claims} *y = *x;
    }}"""
    scalars = [f"--scalar={dtype}={value}" for _, dtype, value in values]
    flags = "--in", "i8:1", *scalars, "--out", "i8:1", *HEXAGON
    judge_c(simulator, {"arguments": Case(source)}, *flags)


MEMORY = """
  static uint8_t a[700], b[700];
  for (volatile int size = 0; size < 300; size += 13) {
    for (volatile int shift = 0; shift < 200; shift += 8 + size % 2) {
      for (int i = 0; i < 700; i++) a[i] = b[i] = i * 7;
      memmove(a + shift, a + 96, size);
      for (int i = 0; i < 700; i++) {
        assert(a[i] == (i >= shift && i < shift + size ? b[i - shift + 96] : b[i]));
      }
      memset(b + shift, 1, size);
      memcpy(a + shift, b + shift, size);
      assert(memcmp(a, b, 700) == 0 && (size == 0 || (a[shift] == 1 && a[shift + size - 1] == 1)));
    }
  }"""

# Without reuse of what is freed, this would need far more than the heap.
HEAP = """
  static char* volatile kept;
  for (int i = 0; i < 100; i++) {
    char* volatile next = aligned_alloc(4096, 100 << 20);
    assert(next != NULL && (uintptr_t)next % 4096 == 0 && next != kept);
    free(kept);
    kept = next;
  }
  char* volatile grown = calloc(4, 1);
  grown[3] = 5;
  grown = realloc(grown, 5000);
  assert(grown[0] == 0 && grown[3] == 5);
  free(grown)"""

CXX = """
#include <cmath>
#include <cstdint>
#include <cstdlib>
struct Scale { Scale() : by(new float(std::sqrt(std::abs(-four)))) {} ~Scale() { delete by; }
               static inline volatile float four = 4; float* by; } scale;
namespace mine {
void kernel(const std::int32_t* x, std::int32_t* y) {
  static_assert(sizeof(std::exp(1.0f)) == 4 && sizeof(std::exp(1)) == 8);
  static_assert(sizeof(abs(1LL)) == 8 && __is_same(decltype(abs(0.5f)), float));
  for (int i = 0; i < 64; ++i) y[i] = x[i] * *scale.by * abs(-0.5f);
}
}"""

# It keeps every callee-saved register across a call, and ends in a tail call.
SAVES_REGISTERS = """
__attribute__((noinline)) int Next(volatile int32_t* x) { return *x; }
__attribute__((noinline)) int Spread(int32_t* x, int sign) {
  int a = Next(x), b = Next(x + 1), c = Next(x + 2), d = Next(x + 3), e = Next(x + 4),
      f = Next(x + 5), g = Next(x + 6), h = Next(x + 7), i = Next(x + 8), j = Next(x + 9);
  if (sign < 0) return Next(x + (a * j - b * i + c * h - d * g + e * f > 9999));
  return a * j - b * i + c * h - d * g + e * f;
}"""


def test_memory_the_heap_and_cxx(simulator: Farm) -> None:
    reference = simulator.write("reference.c", copying())
    own = "void* memset(void* to, int byte, size_t size) { *(int*)to = 0; return to; }"
    cases = {
        "memory": Case(copying(MEMORY)),
        "heap": Case(copying(HEAP)),
        "own_memset": Case(copying("volatile size_t n = 0; int z; memset(&z, 0, n)", own)),
        "constructs.cc": Case(CXX),
    }
    judge_c(simulator, cases, *VECTORS, "--reference", str(reference))


def test_code_built_for_size_saves_its_registers(simulator: Farm) -> None:
    sums = "x[0] * x[9] - x[1] * x[8] + x[2] * x[7] - x[3] * x[6] + x[4] * x[5]"
    source = copying(f"assert(Spread(x, 1) == {sums} && Spread(x, -1) == x[0])", SAVES_REGISTERS)
    judge_c(simulator, {"small": Case(source)}, *VECTORS, "--cflags=-Os")


def test_printf(simulator: Farm) -> None:
    arguments = '-7, 42u, 255, -(1LL << 40), "text", 33, -1.5, 0.999, 12345.678, -12'
    source = copying(f'printf("%d %4u %x %lld %s%c %f %.2f %.3e %05d%%\\n", {arguments})')
    row = judge_c(simulator, {"prints": Case(source)}, *VECTORS)["prints"]
    line = "-7   42 ff -1099511627776 text! -1.500000 1.00 1.235e+04 -0012%"
    assert set(row["output"].splitlines()) == {line}
