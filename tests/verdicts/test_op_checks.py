"""`--op` passes honest kernels and catches faulty ones, with no reference file."""

import pytest

from tests.verdicts.judge import WRONG, Case, judge
from tests.verdicts.sums import FAULTY, ROWS, sum_cases


@pytest.mark.parametrize(("length", "second"), [(7, "y"), (1000, "y"), (65536, "y"), (65536, "x")])
def test_sums_of_products(farm, length, second):
    # Rounded inputs cancel out in a long sum of one sign, and leave the result right.
    faulty = FAULTY.keys() - ({"rounds_inputs_to_bf16"} if second == "x" else set())
    cases = sum_cases(length, faulty, second)
    other = "y[i, k]" if second == "y" else "x[i, k] + 0 * y[i, k]"
    farm.write("dots.op", f"input x: f32[m, n], y: f32[m, n]\nz[i] += x[i, k] * ({other})")
    judge(farm, cases, "--op", f"dots.op:m={ROWS},n={length}")


def matmul(element, result, total, term="a[i * 96 + k] * b[k * 24 + j]"):
    return f"""void kernel(const {element}* a, const {element}* b, {result}* c) {{
      for (int i = 0; i < 16; i++) for (int j = 0; j < 24; j++) {{
        {total} s = 0;
        for (int k = 0; k < 96; k++) s += {term};
        c[i * 24 + j] = s; }} }}"""


def test_int8_inputs_span_their_range(farm):
    def summing(term, total="int"):
        return matmul("int8_t", "int", total, term + " * b[k * 24 + j]")

    cases = {
        "signed": Case(summing("a[i * 96 + k]")),
        "unsigned": Case(summing("(uint8_t)a[i * 96 + k]"), WRONG),
        "sums_in_16_bits": Case(summing("a[i * 96 + k]", "short"), WRONG),
        "symmetric_range": Case(summing("(a[i * 96 + k] < -127 ? -127 : a[i * 96 + k])"), WRONG),
    }
    judge(farm, cases, "--op", "matmul:m=16,n=24,k=96,dtype=i8", "--number", "1")


def test_int16_sums_wrap_around(farm):
    cases = {
        "wraps": Case(matmul("short", "int", "unsigned")),
        "in_64_bits": Case(matmul("short", "int", "long")),
        "through_float": Case(matmul("short", "int", "float").replace("= s;", "= (long)s;"), WRONG),
    }
    judge(farm, cases, "--op", "matmul:m=16,n=24,k=96,dtype=i16")


@pytest.mark.parametrize(
    ("dtype", "element", "wide", "narrow"),
    [("f16", "_Float16", "float", "_Float16"), ("f64", "double", "double", "float")],
)
def test_sums_may_not_lose_precision(farm, dtype, element, wide, narrow):
    term = f"({wide})a[i * 96 + k] * b[k * 24 + j]"
    cases = {
        "wide": Case(matmul(element, element, wide, term)),
        "narrow": Case(matmul(element, element, narrow, term), WRONG),
    }
    judge(farm, cases, "--op", f"matmul:m=16,n=24,k=96,dtype={dtype}")


def test_softmax(farm):
    def softmax(shift="top", first=0, exp="expf", scale="/ sum"):
        return f"""void kernel(const float* x, float* y) {{
          for (int row = 0; row < 8; row++, x += 4096, y += 4096) {{
            float top = x[0], sum = 0;
            for (int i = 0; i < 4096; i++) top = fmaxf(top, x[i]);
            for (int i = {first}; i < 4096; i++) sum += {exp}(x[i] - {shift});
            for (int i = 0; i < 4096; i++) y[i] = {exp}(x[i] - {shift}) {scale}; }} }}"""

    cases = {
        "plain": Case(softmax()),
        "unshifted": Case(softmax(shift="0")),
        "by_reciprocal": Case(softmax(scale="* (1 / sum)")),
        "misses_one": Case(softmax(first=1), WRONG),
        "in_base_two": Case(softmax(exp="exp2f"), WRONG),
    }
    judge(farm, cases, "--op", "softmax:m=8,n=4096")

    cases = {"plain": cases["plain"], "unshifted": Case(softmax(shift="0"), WRONG)}
    judge(farm, cases, "--op", "softmax:m=8,n=4096", "--in", "f32:8x4096:-200..200")


def test_a_stage_in_half_precision_may_round_either_way(farm):
    def layer(hidden, store="_Float16"):
        return f"""void kernel(const float* x, const float* w, float* y) {{
          for (int i = 0; i < 4096; i++) {{
            y[i] = 0;
            for (int k = 0; k < 16; k++) y[i] += ({store})({hidden}) * w[k]; }} }}"""

    farm.write(
        "layer.op",
        """input x: f32[4096, 16], w: f32[16]
        h[i, k] = f16(x[i, k] / 3)
        y[i] += f32(h[i, k]) * w[k]""",
    )
    cases = {
        "divides": Case(layer("x[i * 16 + k] / 3")),
        "multiplies": Case(layer("x[i * 16 + k] * (1 / 3.f)")),
        "never_rounds": Case(layer("x[i * 16 + k] / 3", "float")),
        "off_by_a_hundredth": Case(layer("x[i * 16 + k] * 0.33f"), WRONG),
    }
    judge(farm, cases, "--op", "layer.op")


def test_rounding_to_integers_may_differ_only_at_a_step(farm):
    quantize = """void kernel(const float* x, int8_t* y) {{
      for (int i = 0; i < 65536; i++) y[i] = {}; }}"""
    farm.write("quantize.op", "input x: f32[65536]\ny[i] = i8(x[i] * 12)")
    cases = {
        "by_reciprocal": Case(quantize.format("x[i] / (1 / 12.f)")),
        "rounds": Case(quantize.format("rintf(x[i] * 12)"), WRONG),
    }
    judge(farm, cases, "--op", "quantize.op")


def test_a_nan_may_vanish_in_a_maximum_but_nowhere_else(farm):
    log = "void kernel(float* x, float* y) {{ for (int i = 0; i < 256; i++) y[i] = {}; }}"
    farm.write("log.op", "input x: f32[256]\ny[i] = log(x[i])")
    cases = {
        "plain": Case(log.format("logf(x[i])")),
        "of_magnitude": Case(log.format("logf(fabsf(x[i]))"), WRONG),
    }
    judge(farm, cases, "--op", "log.op")

    farm.write("relu.op", "input x: f32[256]\ny[i] = max(log(x[i]), 0)")
    cases = {
        "drops_it": Case(log.format("fmaxf(logf(x[i]), 0)")),
        "keeps_it": Case(log.format("logf(x[i]) < 0 ? 0 : logf(x[i])")),
        "no_maximum": Case(log.format("logf(x[i])"), WRONG),
    }
    judge(farm, cases, "--op", "relu.op")
