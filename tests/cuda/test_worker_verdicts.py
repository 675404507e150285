"""Every verdict, from the real worker over the driver's double."""

import subprocess

import pytest

from tests.cuda.driver_double import TOOLCHAIN
from tests.cuda.simulated import DOUBLING, FAULTY, GPU_KERNELS, LAUNCH, TWICE, tensors

FAULTS = {
    "kIllegalAccess": ("crash", "CUDA_ERROR_ILLEGAL_ADDRESS"),
    "kNone": ("ok", ""),
    "kOneWrong": ("wrong_result", "argument 1 at [997]"),
    "kDoesNothing": ("wrong_result", "never written"),
    "kFirstCallOnly": ("wrong_result", "never written"),
    "kWritesPastOutput": ("bad_write", "past the end of argument 1, at element 1000 "),
    "kWritesBeforeOutput": ("bad_write", "before the start of argument 1, at element -1 "),
    "kModifiesInput": ("bad_write", "it changed argument 0 at [0]"),
    "kMisalignedStore": ("crash", "CUDA_ERROR_MISALIGNED_ADDRESS"),
    "kTrap": ("crash", "trap"),
    "kEndless": ("timeout", "a call took over"),
}


def faulty(gpu, faults, *args):
    sweep = ["-D", "FAULT=" + ",".join(faults), "--entry", "faulty<Fault::FAULT>"]
    return gpu.run(FAULTY, *sweep, *LAUNCH, *tensors(), "--timeout", "500ms", *args)


def test_each_fault_gets_its_verdict_and_harms_no_neighbour(gpu):
    for row, (status, cause) in zip(
        faulty(gpu, FAULTS, *gpu.reference()), FAULTS.values(), strict=True
    ):
        assert row["status"] == status, row
        assert cause in row.get("message", ""), row
        assert row["attempts"] == 1


def test_with_no_reference_outputs_must_still_be_written(gpu):
    honest, idle = faulty(gpu, ["kNone", "kDoesNothing"])
    assert (honest["status"], honest["checked"]) == ("ok", False)
    assert idle["status"] == "wrong_result"


def test_a_context_is_kept_until_it_faults_and_then_the_spare_takes_over(gpu):
    gpu.sleeps(0)
    before = gpu.sandboxes()
    assert gpu.sleeps(0)["status"] == "ok"
    assert gpu.one(TWICE, "--entry", "twice", *LAUNCH, "--out", "f32:4")["status"] == "load_error"
    assert gpu.sandboxes() == before

    row = gpu.one(DOUBLING, "--entry", "writes_far_away", *LAUNCH, *tensors())
    assert row["status"] == "crash"
    assert len(before - gpu.sandboxes()) == 1
    assert gpu.sleeps(0)["status"] == "ok"
    assert len(before - gpu.sandboxes()) == 1


def test_a_reference_on_the_gpu(gpu):
    rows = faulty(gpu, ["kNone", "kOneWrong"], "--reference", TWICE, "--reference-entry", "twice")
    assert [(row["status"], row["checked"]) for row in rows] == [
        ("ok", True),
        ("wrong_result", True),
    ]


@pytest.mark.parametrize(("error", "status"), [(1e-6, "ok"), (1e-2, "wrong_result")])
def test_large_outputs_are_compared_on_the_device(gpu, error, status):
    arguments = [*tensors(100_000), "--scalar", f"f32={error}"]
    reference = gpu.reference(extra=", float error")
    gpu.one(DOUBLING, "--entry", "writes_far_away", *LAUNCH, *tensors())  # Its twin counts calls.
    row = gpu.one(DOUBLING, "--entry", "drifts", *LAUNCH, *arguments, *reference)
    assert row["status"] == status, row
    assert status == "ok" or "argument 1 at [70001]" in row["message"]


@pytest.mark.parametrize(
    ("entry", "status", "cause"),
    [
        ("crashes", "crash", "SIGABRT"),
        ("opens_socket", "forbidden", "socket"),
        ("forks", "forbidden", "process"),
        ("leaks", "out_of_memory", "--memory"),
        ("missing", "load_error", "two_launches"),
    ],
)
def test_a_librarys_host_code_is_judged_too(gpu, entry, status, cause):
    row = gpu.library(entry, "--memory", "100M")
    assert row["status"] == status, row
    assert cause in row["message"]


@pytest.mark.parametrize("linking", ["static", "shared"])
def test_a_launch_that_cudas_runtime_refuses(gpu, linking):
    """The runtime is real, and refuses every launch over the double."""
    library = gpu.folder / f"{linking}.so"
    source = GPU_KERNELS / "several_launches.cu"
    flags = ["-shared", "-Xcompiler=-fPIC", "-arch=sm_90", f"-cudart={linking}", "-o", library]
    subprocess.run([TOOLCHAIN / "bin/nvcc", source, *flags], check=True)
    runtime = ["--lib", TOOLCHAIN / "lib/libcudart.so.12"] if linking == "shared" else []
    row = gpu.one(library, *runtime, *tensors())
    assert row["status"] == "load_error", row
    assert "it left an error in CUDA's runtime" in row["message"]


def test_a_library_reaches_no_files(gpu):
    row = gpu.library("reads_a_file", *gpu.reference())
    assert (row["status"], row["checked"]) == ("ok", True)
    assert row["output"] == ("refused\n" if row["method"]["sandboxed"] else "opened\n")
