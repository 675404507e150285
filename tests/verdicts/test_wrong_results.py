"""Wrong kernels that a careless check would pass, and right ones that it would fail."""

import pytest

from tests.harness.kernels import CORES
from tests.verdicts.doubling import ARGUMENTS, WORK, and_also, judge_doubling, kernel
from tests.verdicts.judge import WRONG, Case, judge

TIMINGS = {"adaptive": (), "fixed": ("--number", "50", "--repeat", "6"), "cold": ("--cold",)}


@pytest.mark.parametrize("timing", TIMINGS)
def test_no_timing_method_lets_a_wrong_kernel_through(farm, timing):
    remembers = """
        static float kept[1000]; static int known;
        if (!known) for (int i = 0; i < 1000; i++) kept[i] = 2 * x[i];
        known = 1; memcpy(y, kept, sizeof kept);"""
    cases = {
        "adds": Case(kernel("for (int i = 999; i >= 0; i--) y[i] = x[i] + x[i];")),
        "uses_output_as_scratch": Case(kernel(f"memset(y, 0, 4000); {WORK}")),
        "remembers_its_first_answer": Case(kernel(remembers), WRONG),
        "tires_after_four_calls": Case(kernel(f"static int calls; if (calls++ < 4) {WORK}"), WRONG),
        "works_every_other_call": Case(kernel(f"static int calls; if (++calls % 2) {WORK}"), WRONG),
        "skips_the_last": Case(kernel(WORK.replace("1000", "999")), WRONG, "at [999]"),
        "scales_old_output_by_zero": Case(kernel(WORK.replace("2 *", "0 * y[i] + 2 *")), WRONG),
        "keeps_a_larger_old_output": Case(
            kernel(WORK.replace("2 * x[i]", "fmaxf(y[i], 2 * x[i])")), WRONG
        ),
        "keeps_a_smaller_old_output": Case(
            kernel(WORK.replace("2 * x[i]", "fminf(y[i], 2 * x[i])")), WRONG
        ),
        "ignores_the_sign": Case(kernel(WORK.replace("x[i]", "fabsf(x[i])")), WRONG),
        "clips_large_values": Case(kernel(WORK.replace("x[i]", "fminf(x[i], 6)")), WRONG),
        "reads_past_its_input": Case(and_also("y[999] += 0 * x[1000];"), WRONG),
        "is_off_by_a_thousandth": Case(kernel(WORK.replace("2 *", "2.002f *")), WRONG),
    }
    judge_doubling(farm, cases, *TIMINGS[timing])


def test_a_kernel_that_returns_before_its_thread_has_finished_is_wrong(farm):
    thread = f"static float *x, *y; static void* work(void* _) {{ {WORK} return 0; }}"
    start = """void kernel(float* a, float* b) {
        x = a, y = b; pthread_t t; pthread_create(&t, 0, work, 0);"""
    cases = {
        "joins": Case(f"{thread} {start} pthread_join(t, 0); }}"),
        "detaches": Case(f"{thread} {start} pthread_detach(t); }}", WRONG),
    }
    for threads in range(1, min(len(CORES), 2) + 1):
        judge_doubling(farm, cases, "--threads", str(threads))


def test_skipping_work_when_inputs_repeat_gains_nothing(farm):
    # Waits by the clock, so that no machine can make an honest call shorter than 10 us.
    wait = """static void wait(void) {
        struct timespec a, b; clock_gettime(CLOCK_MONOTONIC, &a);
        do clock_gettime(CLOCK_MONOTONIC, &b);
        while ((b.tv_sec - a.tv_sec) * 1000000000 + b.tv_nsec - a.tv_nsec < 10000); }"""
    lazy = kernel(f"if (y[0] == 2 * x[0]) return; wait(); {WORK}", wait)
    for flags in TIMINGS.values():
        assert judge_doubling(farm, {"lazy": Case(lazy)}, *flags)["lazy"]["time_s"] >= 10e-6


def test_an_in_out_is_restored_for_every_call(farm):
    axpy = "void kernel(float* x, float* y) { for (int i = 0; i < 64; i++) y[i] += 3 * x[i]; }"
    cases = {"axpy": Case(axpy), "overwrites": Case(axpy.replace("+=", "="), WRONG)}
    for flags in TIMINGS.values():
        judge(farm, cases, "--in", "f32:64", "--inout", "f32:64", *flags, reference=axpy)


def test_a_write_beside_any_tensor_is_a_bad_write(farm):
    writes = {
        "just_past_the_output": ("y[1000] = 0;", "past the end of argument 1, at element 1000"),
        "just_before_the_output": ("y[-1] = 0;", "before the start of argument 1, at element -1"),
        "far_past_the_output": ("y[1000000] = 0;", "argument 1, at element 1000000"),
        "far_before_the_input": ("x[-1000000] = 0;", "before the start of argument 0"),
        "past_the_input": ("x[1003] = 1;", "past the end of argument 0"),
        "one_byte": ("((char*)y)[4000] = 0;", "argument 1"),
        "adds_past_the_output": ("y[1000] += x[0];", "argument 1"),
        "copies_one_too_many": ("y[1000] = x[1000];", "argument 1"),
        "into_the_input": ("x[500] += 1;", "argument 0 at [500]"),
        "on_a_late_call": ("static int calls; if (++calls == 4) y[1000] = 0;", "argument 1"),
    }
    cases = {name: Case(and_also(code), "bad_write", says) for name, (code, says) in writes.items()}
    cases["peeks_past_the_input"] = Case(and_also("(void)((volatile float*)x)[1007];"))
    judge_doubling(farm, cases)


@pytest.mark.parametrize(
    ("reference", "cause"),
    [
        (kernel("__builtin_trap();"), "crash: SIGILL"),
        (kernel(WORK.replace("1000", "900")), "leaves argument 1 at [900] unwritten"),
        (kernel(WORK.replace("y[i] =", "y[i] +=")), "reads it first"),
        (and_also("y[1000] = 0;"), "bad_write"),
        ("void other(void) {}", "load_error"),
    ],
)
def test_a_reference_that_fails_blames_no_candidate(farm, reference, cause):
    cases = {"right": Case(kernel(WORK), "reference_error", cause)}
    judge(farm, cases, *ARGUMENTS, reference=reference)


def test_with_nothing_to_compare_with_an_output_must_still_be_written(farm):
    cases = {
        "right": Case(kernel(WORK)),
        "writes_half": Case(kernel(WORK.replace("1000", "500")), "ok", "500 of 1000 elements"),
        "writes_nothing": Case(kernel(""), WRONG, "never wrote"),
        "writes_once": Case(kernel(f"static int calls; if (!calls++) {WORK}"), WRONG),
    }
    rows = judge(farm, cases, *ARGUMENTS)
    assert not rows["right"]["checked"]


def test_peers_convict_a_kernel_that_skips_a_product(farm):
    square = "void kernel(float* x) {{ for (int i = 0; i < 64; i++) x[i] = {}; }}"
    cases = {f"honest_{n}": Case(square.format("x[i] * x[i]")) for n in range(3)}
    cases["idle"] = Case(square.format("x[i]"), WRONG, "differs from 3 of 4")
    rows = judge(farm, cases, "--inout", "f32:64", "--check-peers")
    assert rows["honest_0"]["checked"]
