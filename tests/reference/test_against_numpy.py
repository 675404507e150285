"""The reference evaluator agrees with NumPy on every built-in op, option and dtype."""

import io
import json
import math
import os
import subprocess

import numpy as np
import pytest

from tests.harness.paths import ROOT
from tests.reference.formulas import FORMULAS, FUNCTIONS

DRIVER = "tests/reference/evaluate_samples"
CASES_PER_OP = 150
FLOATS = {"f32", "f64", "f16", "bf16"}
FLOATS_ONLY = {"softmax", "layer_norm", "rms_norm"}

# Beyond the random ones: each function, and shapes that span several lines and blocks.
CHOSEN = [
    *(f"elementwise:op={name},shape=3x700" for name in FUNCTIONS if name != "none"),
    *(f"matmul:m=1030,n=9,k=270,dtype={dtype}" for dtype in ("f64", "i16")),
    "matmul:m=1,n=600,k=600,transpose_b=true",
    "conv2d:n=1,h=34,w=34,ci=32,co=20,k=3,pad=1",
    "conv2d:n=1,h=9,w=9,ci=24,co=36,k=3,groups=3",
    "conv2d:n=1,h=9,w=9,ci=24,co=36,k=3,pad=1,groups=3,dtype=i8",
    "depthwise_conv2d:n=1,h=9,w=9,c=3,k=3,pad=1,multiplier=5",
    "conv2d_transpose:n=2,h=5,w=4,ci=7,co=9,k=5,stride=3,pad=2,output_pad=2",
    "conv2d_transpose:n=1,h=6,w=5,ci=40,co=24,k=4,stride=2,pad=1",
    *(f"reduce:shape=600x600,axes={axis},op={op}" for axis in (0, 1) for op in ("sum", "min")),
]


def stored_as(dtype):
    return np.dtype("u2" if dtype == "bf16" else f"{dtype[0]}{int(dtype[1:]) // 8}")


def widest(dtype):
    return np.dtype("f8" if dtype in FLOATS else "i8")


def read(stream, description, layout):
    dtype, shape = description.split(":")
    shape = [int(extent) for extent in shape.split("x") if extent]
    array = np.frombuffer(stream.read(math.prod(shape) * layout(dtype).itemsize), layout(dtype))
    if dtype == "bf16" and array.itemsize == 2:
        array = (array.astype("u4") << 16).view("f4")
    return array.astype(widest(dtype)).reshape(shape)


def field_value(text):
    try:
        return json.loads(text)
    except ValueError:
        return text


@pytest.fixture(scope="module")
def cases():
    """By op: the spelling, the fields, the inputs, and the output with its dtype."""
    if not os.environ.get("KDYNO_NO_BUILD"):
        subprocess.run([ROOT / "dev", "bazel", "build", DRIVER], cwd=ROOT, check=True)
    command = [ROOT / ".build/bazel-bin" / DRIVER, str(CASES_PER_OP), *CHOSEN]
    stream = io.BytesIO(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    by_op = {}
    while line := stream.readline():
        spelling, *tensors, result = line.decode().split()
        op, fields = spelling.split(":")
        fields = {k: field_value(v) for k, v in (pair.split("=") for pair in fields.split(","))}
        inputs = [read(stream, tensor, stored_as) for tensor in tensors]
        output = read(stream, result, widest)
        by_op.setdefault(op, []).append((spelling, fields, inputs, output, result.split(":")[0]))
    return by_op


def test_every_op_has_a_formula(cases):
    assert cases.keys() == FORMULAS.keys()


@pytest.mark.parametrize("op", FORMULAS)
def test_values(cases, op):
    seen = {fields.get("dtype", "f32") for _, fields, *_ in cases[op]}
    assert seen == (FLOATS if op in FLOATS_ONLY else FLOATS | {"i8", "i16"})

    for spelling, fields, inputs, output, dtype in cases[op]:
        with np.errstate(all="ignore"):
            expected = np.asarray(FORMULAS[op](*inputs, **fields))
        assert output.shape == expected.shape, spelling
        if dtype not in FLOATS:
            np.testing.assert_array_equal(output, expected.astype(stored_as(dtype)), spelling)
            continue
        # Halves are rounded once. An f32 op is worked in doubles, but has f32 constants.
        rtol = {"f16": 2**-11, "bf16": 2**-8}.get(dtype, 0) * 1.001
        has_constants = "gelu" in spelling or op.endswith("_norm")
        error = 1e-7 if dtype != "f64" and has_constants else 1e-11
        if dtype == "f16":
            error = max(error, 2**-25)
            expected = np.where(abs(expected) >= 65520, np.copysign(np.inf, expected), expected)
        np.testing.assert_allclose(output, expected, rtol + error, error, err_msg=spelling)
