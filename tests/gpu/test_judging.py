"""That the checks of `run` fail when they should, and that one's end does not hide the rest."""

import json
import time

import pytest

from tests.gpu.benchmarks import judge_accuracy, judge_sweep, parse_nsight
from tests.gpu.checks import Check, Failed, Skipped, Summary, run_checks
from tests.gpu.machine import Machine
from tests.gpu.tuning import judge_race
from tests.gpu.verdicts import expect

# As ncu 2025.3 prints it, less most columns. Some locales separate thousands.
RAW_PAGE = """==PROF== Connected to process 7 (/usr/bin/python3.12)
==PROF== Disconnected from process 7
"ID","Process ID","Kernel Name","Block Size","CC","gpu__time_duration.sum"
"","","","","","ns"
"0","7","chain(const float *, float *, int)","(256, 1, 1)","9.0","2144"
"1","7","chain(const float *, float *, int)","(256, 1, 1)","9.0","1,420,832"
"""


def test_a_race_is_judged_by_the_median_share_of_its_rounds():
    race = {"rival": "cuBLAS", "trials": 9, "own_s": [1.0, 2.0, 9.0], "rival_s": [0.9, 1.6, 0.9]}
    assert judge_race(race, 0.79).startswith("80.0% of cuBLAS")
    assert "MISSED" not in judge_race(race, None)
    with pytest.raises(Failed, match="MISSED 85%"):
        judge_race(race, 0.85)


def test_nsight_computes_durations_become_seconds():
    assert parse_nsight(RAW_PAGE) == pytest.approx([2.144e-6, 1.420832e-3])


@pytest.mark.parametrize(
    "output", ["==WARNING== No kernels were profiled.", RAW_PAGE.replace('"ns"', '"ms"')]
)
def test_other_output_of_nsight_compute_is_no_measurement(output):
    with pytest.raises(Failed):
        parse_nsight(output)


@pytest.mark.parametrize(
    ("true", "near", "far"), [(2e-6, 2.9e-6, 3.1e-6), (1e-2, 9.71e-3, 9.69e-3)]
)
def test_a_time_may_be_off_by_3_percent_or_a_microsecond(true, near, far):
    assert "MISSED" not in judge_accuracy(["a"], [near], [true])
    with pytest.raises(Failed, match="b  MISSED"):
        judge_accuracy(["a", "b"], [near, far], [true, true])


def passes(seconds, gap):
    return [{"seconds": seconds, "times": [t, 2 * t]} for t in (1, 1 + gap, 1)]


def test_a_sweep_must_be_ten_times_as_fast_and_as_steady():
    triton = passes(10, 0.02)
    assert "11.1x" in judge_sweep(passes(0.9, 0.02), triton)
    with pytest.raises(Failed, match=r"9\.1x  MISSED"):
        judge_sweep(passes(1.1, 0.01), triton)
    with pytest.raises(Failed, match=r"3\.00%, do_bench 2\.00%  MISSED"):
        judge_sweep(passes(0.9, 0.03), triton)


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"status": "crash", "message": "a trap"}, "is crash, not ok: a trap"),
        ({"checked": False}, "was not checked"),
        ({"time_s": 0}, "took no time"),
    ],
)
def test_a_good_kernel_must_be_ok_checked_and_timed(change, complaint):
    row = {"name": "a", "status": "ok", "message": "", "output": "", "checked": True, "time_s": 1}
    assert expect([row], "ok") == [row]
    with pytest.raises(Failed, match=complaint):
        expect([row | change], "ok")


def run(functions, folder, seconds=600):
    checks = [Check(name, function, limit_s=0.2) for name, function in functions.items()]
    summary = Summary(checks, {}, folder / "summary.json")
    with open(folder / "log.txt", "w") as log:
        run_checks(checks, Machine(folder, folder, log), time.monotonic() + seconds, summary)
    return summary.exit_status(), json.loads((folder / "summary.json").read_text())["checks"]


def skips(_):
    raise Skipped("no tool")


def test_a_check_that_hangs_or_breaks_does_not_hide_the_next(tmp_path):
    functions = {
        "hangs": lambda machine: machine.command("sleep", "600"),
        "breaks": lambda _: {}["field"],
        "skips": skips,
        "passes": lambda _: None,
    }
    status, results = run(functions, tmp_path)
    assert status == 1
    assert [result["outcome"] for result in results] == ["failed", "failed", "skipped", "passed"]
    assert "still waiting for `sleep 600`" in results[0]["message"]
    assert "KeyError: 'field'" in results[1]["message"]
    assert "$ sleep 600\n[status -15]" in (tmp_path / "log.txt").read_text()


def test_only_checks_that_ran_and_passed_make_a_success(tmp_path):
    passing = {"passes": lambda _: None}
    assert run(passing, tmp_path)[0] == 0
    assert run(passing | {"skips": skips}, tmp_path)[0] == 3
    status, (result,) = run(passing, tmp_path, seconds=0)
    assert (status, result["outcome"]) == (1, "not run")
