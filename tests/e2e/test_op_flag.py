"""`--op`: the arguments, the check and GFLOP/s from one word."""

import json

import numpy
import pytest

from tests.harness import statuses, wait_until
from tests.harness.kernels import DOUBLES, MATMUL, NAIVE, TILED

OP = ("--op", "matmul:m=128,n=128,k=128")


def test_a_kernel_is_checked_and_rated_with_no_reference_file(farm):
    [row] = farm("run", TILED, *OP).expect(0)
    assert row["checked"] is True
    assert row["message"] == ""
    assert row["gflops"] == pytest.approx(2 * 128**3 / row["time_s"] / 1e9)
    assert "GFLOP/s" in farm.plain("run", TILED, *OP).stdout
    assert "gflops" not in farm("run", TILED, *MATMUL).expect(0)[0]


ROW_MAXIMA = """void kernel(const float* x, float* y) {
  for (int i = 0; i < 16; i++) {
    y[i] = START;
    for (int j = 0; j < 4096; j++) y[i] = x[4096 * i + j] > y[i] ? x[4096 * i + j] : y[i];
  }
}"""


def test_a_maximum_that_starts_from_zero_is_wrong(farm):
    sweep = ("run", farm.write("maxima.c", ROW_MAXIMA), "-D", "START=-1e30f,0")
    reference = farm.write("reference.c", ROW_MAXIMA.replace("START", "x[4096 * i]"))
    for check in (
        ("--op", "reduce:shape=16x4096,axes=1,op=max"),
        ("--reference", reference, "--in", "f32:16x4096", "--out", "f32:16"),
    ):
        assert statuses(farm(*sweep, *check).expect(1)) == ["ok", "wrong_result"]


def test_compare_takes_it(farm):
    [row] = farm("compare", NAIVE, TILED, *OP).expect(0)
    assert all(row[side]["checked"] and row[side]["gflops"] > 0 for side in "ab")


def test_a_request_carries_a_users_op(farm):
    text = "input x: f32[n]\ny[i] = 2 * x[i]\n"
    farm.write("twice.op", text)
    farm.write("twice.c", DOUBLES)
    [built] = json.loads(farm.plain("build", "twice.c", "--op", "twice.op:n=64").stdout)["inputs"]
    assert built["check"]["op"] == {"spelling": "twice:n=64", "definition": text.rstrip()}
    assert [a["tensor"]["role"] for a in built["arguments"]] == ["ROLE_IN", "ROLE_OUT"]


def test_inputs_may_have_their_own_values(farm):
    farm.write("abs.op", "input x: f32[64]\ny[i] = 2 * abs(x[i])")
    farm.write("twice.c", DOUBLES)
    numpy.save(farm.folder / "x.npy", numpy.arange(64, dtype="f4"))
    run = ("run", "twice.c", "--op", "abs.op", "--number", "1")
    assert statuses(farm(*run).expect(1)) == ["wrong_result"]
    farm(*run, "--in", "f32:64:0..9").expect(0)
    farm(*run, "--in", "x.npy", "--out", "f32:64").expect(0)


@pytest.mark.parametrize(
    ("flags", "says"),
    [
        ((*OP, "--reference", NAIVE), "--op excludes --reference"),
        ((*OP, "--check-peers"), "--op excludes --check-peers"),
        ((*OP, "--in", "f32:64"), "argument 0 is an input f32:64, but a of matmul"),
        ((*OP, *MATMUL[:4], "--inout", "f32:128x128"), "is an output f32:128x128"),
        ((*OP, *MATMUL, "--scalar", "i32=1"), "takes 3 arguments (a, b, c), not 4"),
        (("--op", "matmul:m=1,n=1,k=1,dtype=f8"), "f32"),
        (("--op", "matmull:m=1"), "matmul"),
        (("--op", "missing.op"), "missing.op"),
    ],
)
def test_a_contradiction_is_refused_with_its_cause(farm, flags, says):
    outcome = farm("run", TILED, *flags)
    assert outcome.expect(2) == []
    assert says in outcome.stderr


def test_a_long_evaluation_can_be_cancelled_and_an_endless_one_is_refused(farm):
    farm.write(
        "slow.op",
        "input x: f32[64]\nparam n\ny[i] += x[i] * x[k % 64] * x[j % 64] for j < n, k < n",
    )
    farm.write("twice.c", DOUBLES)
    [row] = farm("run", "twice.c", "--op", "slow.op:n=100000").expect(1)
    assert row["status"] == "reference_error"
    assert "evaluating this op would take" in row["message"]

    [future] = farm("run", "twice.c", "--op", "slow.op:n=12000", "--detach").expect(0)
    wait_until(lambda: farm("jobs", "--limit", "1").expect(0)[0]["running"], "the evaluation")
    farm("cancel", future["id"])
    # The only worker is free again, minutes before it would have finished.
    farm("run", TILED, *OP, "--threads", str(farm("workers").expect(0)[0]["slots"])).expect(0)
