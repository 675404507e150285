"""`op=` takes a spelling, a file or notation."""

import pytest

import kdyno
from kdyno import Input, Op, Source
from tests.harness.kernels import DOUBLES, TILED

SCALE = "input x: f32[n]\nparam factor\ny[i] = factor * x[i]"


def test_each_form_gives_the_arguments_and_the_check(client, tmp_path):
    (tmp_path / "twice.op").write_text("input x: f32[64]\ny[i] = x[i] + x[i]")
    inputs = [
        Input(TILED, op="matmul:m=128,n=128,k=128"),
        Input(Source(DOUBLES), op=tmp_path / "twice.op"),
        Input(Source(DOUBLES), op=Op(SCALE, {"n": 64, "factor": 2})),
        Input(Source(DOUBLES), op=Op(SCALE, {"n": 64, "factor": 3})),
    ]
    *right, wrong = (future.result() for future in client.run(inputs))
    assert all(result.ok and result.checked and result.gflops > 0 for result in right)
    assert (wrong.status, wrong.gflops) == ("wrong_result", None)


def test_an_error_in_notation_has_its_name_line_and_column(client):
    with pytest.raises(kdyno.InputError, match=r" mine\.op:2:8: "):
        client.run([Input(Source(DOUBLES), op=Op("input x: f32[64]\ny[i] = * x[i]", name="mine"))])
