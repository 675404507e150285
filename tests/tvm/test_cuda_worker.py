"""TVM's CUDA artifacts, on the real worker over the driver's double."""

import re
import tarfile
from pathlib import Path

import pytest
import tvm
from tvm import te

from tests.cuda.driver_double import KERNEL_S
from tests.cuda.simulated import LAUNCH, GpuFarm
from tests.harness import statuses
from tests.tvm.candidates import build
from tests.tvm.cuda_artifacts import SIZE, cuda_artifacts


def kernels_of(tar, folder):
    """Writes the CUDA source in a .tar to a file, without TVM's preamble."""
    with tarfile.open(tar) as archive:
        device = archive.extractfile("devc.o").read()
    source = device[device.index(b'extern "C" __global__') : device.rindex(b"}\n") + 1]
    path = folder / "kernels.cu"
    path.write_bytes(source)
    return path


def test_source_ptx_and_cubin_run_and_vote(tmp_path):
    tars = [cuda_artifacts() / f"{form}.tar" for form in ("source", "ptx", "cubin")]
    matrix = f"f32:{SIZE}x{SIZE}"
    reference = f"""void kernel(float* a, float* b, float* c) {{
      for (int i = 0; i < {SIZE * SIZE}; i++) {{
        c[i] = 0;
        for (int k = 0; k < {SIZE}; k++) c[i] += a[i - i % {SIZE} + k] * b[k * {SIZE} + i % {SIZE}];
      }}
    }}"""
    with GpuFarm(tmp_path, sources=[kernels_of(tars[0], tmp_path)]) as farm:
        tensors = ["--in", matrix, "--in", matrix, "--out", matrix]
        for check in [["--reference", farm.write("matmul.c", reference)], ["--check-peers"]]:
            rows = farm.run(*tars, *tensors, *check)
            assert [(row["status"], row["checked"]) for row in rows] == [("ok", True)] * 3, rows
        assert rows[0]["gpu"]["registers"] == 72

        rows = farm.run(tars[0], "--in", matrix, "--in", matrix, "--out", "f32:8")
        assert statuses(rows) == ["load_error"]
        assert "refuses the arguments" in rows[0]["message"]


def two_stages(arguments, folder, monkeypatch):
    """A .tar with a kernel for `scaled` and one for `y`, each with a block for each row."""
    schedule = tvm.s_tir.Schedule(te.create_prim_func(arguments))
    for stage in ("scaled", "y"):
        i, j = schedule.get_loops(stage)
        schedule.bind(i, "blockIdx.y")
        schedule.bind(j, "threadIdx.x")
    monkeypatch.setenv("TVM_COMPILE_FORCE_FALLBACK", "1")
    built = Path(build(schedule.mod, tvm.target.Target({"kind": "cuda", "arch": "sm_75"})))
    tar = folder / "stages.tar"
    tar.write_bytes(built.read_bytes())
    built.unlink()
    return tar


def test_a_stray_write_before_a_refused_launch_is_not_the_next_candidates(tmp_path, monkeypatch):
    x = te.placeholder((1, 1024), name="x")
    scaled = te.compute((32, 32), lambda i, j: x[0, 32 * i + j] * 2, name="scaled")
    y = te.compute(x.shape, lambda _, j: scaled[j // 32, j % 32], name="y")
    tar = two_stages([x, y, te.var("n", "int32")], tmp_path, monkeypatch)
    # The double runs this text, and refuses the second kernel's 1,024 threads.
    twin = kernels_of(tar, tmp_path)
    text, strays = re.subn(r"\b(x\w*)\[", r"(\1[-1] = 1) * \1[", twin.read_text())
    assert strays == 1
    twin.write_text(text)

    honest = tmp_path / "honest.cu"
    honest.write_text(
        "__global__ void kernel(float* x, float* y, int n) { while (n--) y[n] = 2 * x[n]; }"
    )
    with GpuFarm(tmp_path, sources=[twin, honest]) as farm:
        arguments = ["--in", "f32:1x1024", "--out", "f32:1x1024", "--scalar", "i32=1024"]
        rows = farm.run(tar, honest, *arguments, *LAUNCH)
    assert statuses(rows) == ["load_error", "ok"], rows
    assert "1024 threads" in rows[0]["message"]


def test_two_kernels_with_a_workspace_and_a_scalar(tmp_path, monkeypatch):
    x = te.placeholder((8, 32), name="x")
    factor = te.var("factor", "float32")
    scaled = te.compute(x.shape, lambda i, j: x[i, j] * factor, name="scaled")
    y = te.compute(x.shape, lambda i, j: scaled[7 - i, 31 - j], name="y")
    tar = two_stages([x, y, factor], tmp_path, monkeypatch)

    reference = """void kernel(float* x, float* y, float factor) {
      for (int i = 0; i < 256; i++) y[i] = x[255 - i] * factor;
    }"""
    with GpuFarm(tmp_path, sources=[kernels_of(tar, tmp_path)]) as farm:
        arguments = ["--in", "f32:8x32", "--out", "f32:8x32", "--scalar", "f32=1.5"]
        row = farm.one(tar, *arguments, "--reference", farm.write("reversed.c", reference))
    assert (row["status"], row["checked"]) == ("ok", True), row
    assert row["time_s"] == pytest.approx(2 * KERNEL_S, rel=0.01)
