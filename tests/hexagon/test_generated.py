"""From a plain loop to a tuned kernel, and its export."""

import re
import subprocess

import numpy as np
import pytest

from tests.harness import ROOT, Cli, Farm
from tests.hexagon.kernels import HEXAGON

V66 = ("--target", "qcom/hexagon-v66")


def test_the_commands_of_the_docs_get_ever_cheaper(simulator: Farm) -> None:
    page = (ROOT / "docs/hexagon.md").read_text()
    script = re.search(r"^```sh\n(.*?)^```", page, re.DOTALL | re.MULTILINE)[1]
    (simulator.folder / "examples").symlink_to(ROOT / "examples")
    output = subprocess.check_output(
        ["bash", "-ec", script.replace("kdyno ", "kdyno --json ").replace("128", "4")],
        cwd=simulator.folder,
        env=simulator.env,
        text=True,
    )
    *steps, tuned, exported = map(int, re.findall(r'"packets": ?(\d+)', output))
    assert len(steps) == 3
    assert [*steps, tuned] == sorted({*steps, tuned}, reverse=True)
    assert exported == tuned


def test_a_tuning_is_recorded_apart_from_any_devices(simulator: Farm) -> None:
    workload = "matmul:m=5,n=70,k=37,dtype=i16"
    [tuned] = simulator("tune", workload, "--trials", "3", *HEXAGON).expect(0)
    assert (tuned["simulated"], tuned["checked"], tuned["failures"]) == (True, True, {})
    [best] = simulator("best", workload, *HEXAGON).expect(0)
    assert (best["simulated"], best["packets"]) == (True, tuned["packets"])
    assert simulator("best", workload, "--target", "llvm").code != 0


@pytest.mark.parametrize(
    ("dtype", "instruction"), [("i8", r"vrmpy\(v\d+\.ub,r\d+\.b\)"), ("i16", r"vdmpy\(v")]
)
def test_integer_products_use_hvx(embedded: Cli, dtype: str, instruction: str) -> None:
    workload = f"matmul:m=8,n=64,k=64,dtype={dtype}"
    assembly = embedded.plain("emit", workload, *HEXAGON, "--format", "asm").stdout
    assert re.search(instruction, assembly)
    assert "vshuff" in assembly


def test_int16_sums_wrap_around_where_vdmpy_saturates(simulator: Farm) -> None:
    workload = "matmul:m=4,n=32,k=6,dtype=i16"
    simulator("emit", workload, *V66, "--export", "wraps").expect(0)
    assert "dot_i16x2_hvx" in (simulator.folder / "wraps/kernel.h").read_text()
    a, b = np.full((4, 6), -32768, np.int16), np.full((6, 32), -32768, np.int16)
    b[:, ::2] = np.arange(16)
    for name, values in ("a", a), ("b", b), ("c", a.astype(np.int32) @ b):
        np.save(simulator.folder / f"{name}.npy", values)
    tensors = "--in", "a.npy", "--in", "b.npy", "--out", "c.npy"
    [row] = simulator("run", "wraps/kernel.o", *tensors, *V66).expect(0)
    assert row["checked"]


def test_an_export_is_an_object_and_a_header(embedded: Cli) -> None:
    [row] = embedded("emit", "softmax:m=3,n=40", *V66, "--export", "out").expect(0)
    assert sorted(path.name for path in (embedded.folder / "out").iterdir()) == [
        "kernel.h",
        "kernel.o",
    ]
    assert row["host_mismatches"]
    header = (embedded.folder / "out/kernel.h").read_text()
    assert "KERNEL_ALIGNMENT 128" in header
    assert "It starts none of its own" in header


def test_a_target_without_hvx_is_refused(embedded: Cli) -> None:
    outcome = embedded("emit", "softmax:m=3,n=40", "--target", "hexagon -mcpu=hexagonv55")
    assert (outcome.code, "needs HVX" in outcome.stderr) == (2, True)
