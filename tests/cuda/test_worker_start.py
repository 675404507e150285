"""Finding, holding and sandboxing a GPU."""

import ctypes
import json
import subprocess

import pytest

from tests.cuda.simulated import LAUNCH, TWICE, GpuFarm, tensors, use_double
from tests.harness import statuses, wait_until


def has_driver():
    try:
        return bool(ctypes.CDLL("libcuda.so.1"))
    except OSError:
        return False


def refusal(cli, device="cuda:0"):
    outcome = cli.plain("worker", "--device", device)
    assert outcome.code == 2
    return outcome.stderr


@pytest.mark.skipif(has_driver(), reason="this machine has a driver")
def test_says_that_there_is_no_driver(embedded):
    assert "no CUDA driver" in refusal(embedded)
    (row,) = embedded("run", TWICE, "--entry", "twice", *LAUNCH, *tensors()).expect(1)
    assert row["status"] == "no_worker"
    assert "no CUDA driver" in row["message"]


def test_says_what_else_is_missing(embedded):
    use_double(embedded, sources=[])
    assert "no CUDA device 1: the driver finds 1" in refusal(embedded, "cuda:1")
    embedded.env["CUDA_VISIBLE_DEVICES"] = ""
    assert "finds none with CUDA_VISIBLE_DEVICES=''" in refusal(embedded)
    embedded.env["CUDA_DOUBLE_VERSION"] = "11080"
    assert "too old: it has CUDA 11.8" in refusal(embedded)


def test_detects_the_visible_gpu_and_holds_it_alone(empty_farm):
    use_double(empty_farm, sources=[], gpus=3).env["CUDA_VISIBLE_DEVICES"] = "2,0"
    empty_farm.start_worker("--device", "cuda:0")
    (worker,) = empty_farm("workers").expect(0)
    assert worker["device_model"] == "Driver double 2 (sm_90)"
    target = worker["target"]
    target = json.loads(target) if isinstance(target, str) else target
    assert (target["kind"], target["arch"]) == ("cuda", "sm_90")
    assert target["max_shared_memory_per_block"] == 227 << 10

    empty_farm.env["CUDA_VISIBLE_DEVICES"] = "1,2"
    assert "another kdyno worker holds this GPU" in refusal(empty_farm, "cuda:1")


def test_the_embedded_default_finds_every_gpu(embedded):
    use_double(embedded, gpus=2)
    # It keeps the coordinator, which would forget the GPUs with its exit.
    embedded.start("attach", stdin=subprocess.PIPE).await_line()
    (row,) = embedded("run", TWICE, "--entry", "twice", *LAUNCH, *tensors()).expect(0)
    assert "-cuda" in row["worker"]

    host = row["worker"].rpartition("-cuda")[0]

    def devices():
        # The simulator is listed too, where QEMU is installed.
        return {one["name"] for one in embedded("workers").expect(0)} - {f"{host}-hexagon-sim"}

    wait_until(lambda: devices() == {host, f"{host}-cuda0", f"{host}-cuda1"}, "a CPU and two GPUs")


def test_a_driver_that_needs_more_than_the_sandbox_gives(tmp_path):
    with GpuFarm(tmp_path, "--allow-unconfined", needs_file="/etc/passwd") as farm:
        assert "works only outside the sandbox" in farm.worker.errors()
        assert "CUDA_ERROR_OPERATING_SYSTEM" in farm.worker.errors()
        assert farm.sleeps(0)["method"]["sandboxed"] is False
        farm.worker.stop()
        assert "pass --allow-unconfined" in refusal(farm)


def test_a_gpu_that_allows_one_context_and_cannot_map_memory(tmp_path):
    with GpuFarm(tmp_path, exclusive=1, maps_memory=0) as farm:
        rows = [farm.sleeps(0), farm.library("crashes"), farm.library("two_launches")]
        assert statuses([*rows, farm.sleeps(0)]) == ["ok", "crash", "ok", "ok"]
