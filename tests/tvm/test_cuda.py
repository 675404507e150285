"""TVM's CUDA artifacts, on the client. The compilers are real, and nothing runs."""

import io
import tarfile

import pytest
from tvm.s_tir import meta_schedule as ms

from tests.cuda.building import SM_80, build, machine_code
from tests.harness import statuses
from tests.tvm.candidates import measure
from tests.tvm.cuda_artifacts import SIZE, TENSORS, cuda_artifacts
from tests.tvm.fake_worker import FakeWorker


@pytest.fixture(scope="module")
def tars():
    return cuda_artifacts("sm_80")


def test_source_is_compiled_and_other_forms_pass_as_they_are(embedded, tars):
    kernels = build(embedded, *(tars / name for name in TENSORS), *SM_80)
    assert ["device_code" in kernel for kernel in kernels] == [True, False, False, True]
    for kernel, name in zip(kernels, TENSORS, strict=True):
        assert machine_code(embedded, kernel) == (tars / name).read_bytes()
        assert "launch" not in kernel


def test_wmma_compiles_to_a_cubin(embedded, tars):
    with tarfile.open(tars / "wmma.tar") as archive:
        assert b"nvcuda::wmma::mma_sync" in archive.extractfile("devc.o").read()
    [kernel] = build(embedded, tars / "wmma.tar", *SM_80)
    assert kernel["build"]["compiler"].startswith("NVRTC")
    assert b".text.main_kernel" in machine_code(embedded, kernel, "device_code")


def test_every_form_asks_for_a_gpu(farm, tars):
    for name in TENSORS:
        [row] = farm("run", tars / name, "--queue-timeout=0").expect(1)
        assert row["status"] == "no_worker"
        assert "cuda" in row["message"]


def test_source_that_does_not_compile_is_a_build_error(farm, tars, tmp_path):
    with tarfile.open(tars / "source.tar") as good, tarfile.open(tmp_path / "bad.tar", "w") as bad:
        for member in good:
            content = good.extractfile(member).read().replace(b"__global__", b"__glubal__")
            bad.addfile(member, io.BytesIO(content))
    rows = farm("run", tmp_path / "bad.tar", "--queue-timeout=0").expect(1)
    assert statuses(rows) == ["build_error"]
    assert "tvm_kernels.cu" in rows[0]["message"]


def test_the_runner_compiles_for_the_workers_gpu(empty_farm, make_runner, results, tars):
    def runner_input(name):
        dtypes = (tensor.split(":")[0].replace("f", "float") for tensor in TENSORS[name])
        tensors = [ms.arg_info.TensorInfo(dtype, [SIZE, SIZE]) for dtype in dtypes]
        return ms.runner.RunnerInput(str(tars / name), "cuda", tensors)

    with FakeWorker(empty_farm, "gpu", target={"kind": "cuda", "arch": "sm_86"}) as worker:
        names = ["wmma.tar", "cubin.tar"]
        outcomes = measure(make_runner(empty_farm.address), [runner_input(n) for n in names])
    assert [outcome.error_msg for outcome in outcomes] == [None, None]
    kernels = {one.name: one.kernel for one in worker.inputs}
    source, cubin = (kernels[str(tars / name)] for name in names)
    assert source.device_code
    assert "-arch=sm_86" in source.build.flags
    assert not cubin.device_code
