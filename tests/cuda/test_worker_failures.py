"""What goes wrong with the GPU or its host is retried, and no candidate takes the blame."""

import pytest

from tests.cuda.simulated import FAULTY, LAUNCH, GpuFarm, tensors
from tests.harness import statuses, wait_until


@pytest.fixture
def farm(tmp_path):
    with GpuFarm(tmp_path, sources=[FAULTY]) as farm:
        yield farm


def submit(farm, fault):
    entry = ["--entry", f"faulty<Fault::{fault}>"]
    (row,) = farm("run", FAULTY, *entry, *LAUNCH, *tensors(), "--timeout", "600s", "--detach").rows
    return row["id"]


def await_return(farm, cause):
    farm.worker.await_condition(lambda: "gave a group back" in farm.worker.errors(), "the return")
    assert cause in farm.worker.errors()


@pytest.mark.parametrize(
    ("trouble", "cause"),
    [("full", "CUDA_ERROR_OUT_OF_MEMORY"), ("resets", "CUDA_ERROR_LAUNCH_FAILED")],
)
def test_a_gpu_that_another_program_fills_or_resets(farm, trouble, cause):
    (farm.double / trouble).write_text("1")
    future = submit(farm, "kNone")
    await_return(farm, cause)
    (farm.double / "full").unlink(missing_ok=True)
    assert statuses(farm("wait", future).rows) == ["ok"]


def test_a_library_whose_tensors_fit_but_not_their_stored_values(tmp_path):
    with GpuFarm(tmp_path) as farm:
        (farm.double / "full").write_text(str(8 << 20))
        library = (farm.library_file(), "--entry", "two_launches", "--target", "cuda")
        (row,) = farm("run", *library, *tensors(1 << 20, y="--inout"), "--detach").rows
        await_return(farm, "CUDA_ERROR_OUT_OF_MEMORY")
        (farm.double / "full").unlink()
        assert statuses(farm("wait", row["id"]).rows) == ["ok"]


def test_a_shared_sandbox_that_is_killed_during_a_call(farm):
    future = submit(farm, "kEndless")
    (spinning,) = wait_until(
        lambda: [one for one in farm.sandboxes() if one.cpu_times().user > 0.3], "the call"
    )
    spinning.kill()
    await_return(farm, "a sandbox was killed")
    farm("cancel", future)
    assert statuses(farm("wait", future).rows) == ["cancelled"]
