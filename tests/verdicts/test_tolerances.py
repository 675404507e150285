"""Derived tolerances pass any honest order of summation, and no lost term or lost precision."""

import numpy
import pytest

from tests.verdicts.judge import WRONG, Case, judge
from tests.verdicts.sums import FAULTY, FORWARD, HONEST, ROWS, dot_products, sum_cases


def judge_sums(farm, length, faulty, bounds="", second="y", reference="forward"):
    cases = sum_cases(length, faulty, second)
    matrix = ("--in", f"f32:{ROWS}x{length}{bounds}")
    judge(farm, cases, *matrix, *matrix, "--out", f"f32:{ROWS}", reference=cases[reference].source)


@pytest.mark.parametrize("length", [7, 1000, 65536])
def test_sums_of_products(farm, length):
    judge_sums(farm, length, FAULTY)


def test_sums_of_products_against_a_more_precise_reference(farm):
    judge_sums(farm, 65536, FAULTY, reference="in_double")


def test_sums_of_squares_which_have_one_sign(farm):
    # Rounded inputs cancel out in so long a sum, and leave the result right.
    judge_sums(farm, 65536, FAULTY.keys() - {"rounds_inputs_to_bf16"}, second="x")


def test_sums_of_inputs_that_are_bounded_above_zero(farm):
    judge_sums(farm, 65536, FAULTY.keys() - {"rounds_inputs_to_bf16"}, bounds=":0..1")


def test_softmax(farm):
    def softmax(shift="top", first=0, exp="expf", scale="/ sum"):
        return f"""void kernel(const float* x, float* y) {{
          float top = x[0], sum = 0;
          for (int i = 0; i < 4096; i++) top = fmaxf(top, x[i]);
          for (int i = {first}; i < 4096; i++) sum += {exp}(x[i] - {shift});
          for (int i = 0; i < 4096; i++) y[i] = {exp}(x[i] - {shift}) {scale}; }}"""

    cases = {
        "unshifted": Case(softmax(shift="0")),
        "by_reciprocal": Case(softmax(scale="* (1 / sum)")),
        "in_double": Case(softmax(exp="exp")),
        "misses_a_few": Case(softmax(first=8), WRONG),
        "in_base_two": Case(softmax(exp="exp2f"), WRONG),
    }
    judge(farm, cases, "--in", "f32:4096", "--out", "f32:4096", reference=softmax())


def test_half_precision_outputs_may_round_but_not_sum_in_half(farm):
    def sums(accumulator, order="k"):
        return f"""void kernel(const _Float16* x, _Float16* y) {{
          for (int row = 0; row < 64; row++) {{
            {accumulator} s = 0;
            for (int k = 0; k < 1024; k++) s += x[row * 1024 + {order}];
            y[row] = s; }} }}"""

    cases = {"backward": Case(sums("float", "1023 - k")), "in_half": Case(sums("_Float16"), WRONG)}
    judge(farm, cases, "--in", "f16:64x1024", "--out", "f16:64", reference=sums("float"))


def test_flags_loosen_and_tighten_the_tolerance(farm):
    vectors = ("--in", f"f32:{ROWS}x1000") * 2 + ("--out", f"f32:{ROWS}")
    reference = dot_products(1000, FORWARD)
    coarse = dot_products(1000, FAULTY["rounds_the_result_to_bf16"])
    judge(farm, {"coarse": Case(coarse)}, *vectors, "--rtol", "0.01", reference=reference)
    cases = {
        "same": Case(reference),
        "backward": Case(dot_products(1000, HONEST["backward"]), WRONG),
    }
    judge(farm, cases, *vectors, "--atol", "0", reference=reference)


def test_rtol_alone_leaves_room_near_zero(farm):
    gelu = """void kernel(const float* x, float* y) {{
      for (int i = 0; i < 4096; i++) y[i] = x[i] / 2 * {}; }}"""
    cases = {"by_erfc": Case(gelu.format("erfcf(-x[i] / sqrtf(2))"))}
    flags = ("--in", "f32:4096", "--out", "f32:4096", "--rtol", "0.01")
    judge(farm, cases, *flags, reference=gelu.format("(1 + erff(x[i] / sqrtf(2)))"))


def test_rounding_to_integers_may_differ_only_at_a_step(farm):
    quantize = """void kernel(const _Float16* x, int8_t* y) {{
      for (int i = 0; i < 16384; i++) y[i] = {}; }}"""
    cases = {
        "by_reciprocal": Case(quantize.format("rintf(x[i] / (1 / 12.f))")),
        "truncates": Case(quantize.format("x[i] * 12.f"), WRONG),
    }
    flags = ("--in", "f16:16384", "--out", "i8:16384")
    judge(farm, cases, *flags, reference=quantize.format("rintf(x[i] * 12.f)"))


def test_a_few_huge_expected_values_excuse_no_others(farm):
    x = numpy.linspace(-30, 30, 1000, dtype="f4")
    numpy.save(farm.folder / "x.npy", x)
    numpy.save(farm.folder / "y.npy", numpy.exp(x))
    exp = "void kernel(float* x, float* y) {{ for (int i = 0; i < 1000; i++) y[i] = {}; }}"
    cases = {
        "right": Case(exp.format("expf(x[i])")),
        "right_only_when_large": Case(exp.format("x[i] > 10 ? expf(x[i]) : 0"), WRONG),
    }
    judge(farm, cases, "--in", "x.npy", "--out", "y.npy")
