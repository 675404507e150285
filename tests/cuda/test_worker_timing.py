"""The arithmetic of timing, on the double's simulated clock. Nothing here depends on real speed."""

import psutil
import pytest

from tests.cuda.driver_double import COLD_CACHE_S, KERNEL_S
from tests.cuda.simulated import DOUBLING, LAUNCH, GpuFarm, tensors
from tests.harness import wait_until

LIBRARY_KERNEL_S = KERNEL_S + 9e-6


def takes(seconds):
    return pytest.approx(seconds, rel=0.01)


@pytest.mark.parametrize("nanoseconds", [1000, 60_000, 5_000_000])
def test_neither_launches_nor_events_show_in_a_time(gpu, nanoseconds):
    assert gpu.sleeps(nanoseconds)["time_s"] == takes(KERNEL_S + nanoseconds * 1e-9)


def test_fixed_timing_of_more_calls_than_a_stream_holds(gpu):
    row = gpu.sleeps(1000, "--number", "1500", "--repeat", "2")
    assert row["samples_s"] == [takes(2e-6)] * 2


def test_an_inout_is_restored_between_calls_and_outside_their_time(gpu):
    arguments = [*tensors(y="--inout"), *gpu.reference("y[i] += 2 * x[i]"), "--number", "100"]
    row = gpu.one(DOUBLING, "--entry", "accumulates", *LAUNCH, *arguments)
    assert (row["status"], row["checked"]) == ("ok", True), row
    assert row["time_s"] == takes(KERNEL_S)


def test_cold_flushes_the_cache_before_every_call(gpu):
    row = gpu.sleeps(1000, "--cold")
    assert min(row["samples_s"]) == takes(2e-6 + COLD_CACHE_S)


def test_tensors_that_outgrow_the_cache_are_not_left_cold(gpu):
    arguments = [*LAUNCH, *tensors(100_000), "--scalar", "i32=60000"]
    assert gpu.one(DOUBLING, "--entry", "sleeps", *arguments)["time_s"] == takes(61e-6)


def test_a_librarys_launches_count_on_any_stream(gpu):
    assert gpu.library("two_launches")["time_s"] == takes(2 * LIBRARY_KERNEL_S)
    assert gpu.library("on_other_stream")["time_s"] == takes(LIBRARY_KERNEL_S)


def test_an_entry_that_waits_for_the_gpu_is_timed_without_the_gate(gpu):
    row = gpu.library("waits", *gpu.reference())
    assert row["time_s"] >= LIBRARY_KERNEL_S
    assert "its entry waits for the GPU" in row["message"]
    # Those from before the gate was given up on would be shorter.
    assert min(row["samples_s"]) > 0.95 * max(row["samples_s"])


def test_the_wait_at_the_gate_is_not_held_against_the_timeout(gpu):
    assert gpu.library("waits", "--timeout", "1ms")["status"] == "ok"
    assert gpu.sleeps(2_000_000, "--timeout", "1ms")["status"] == "timeout"


def test_an_old_driver_still_counts_other_streams(tmp_path):
    with GpuFarm(tmp_path, version=12020) as farm:
        row = farm.library("on_other_stream")
        assert row["time_s"] >= LIBRARY_KERNEL_S
        assert "CUDA 12.5" in row["message"]
        assert farm.sleeps(1000)["time_s"] == takes(2e-6)


def test_a_comparison(gpu):
    arguments = ["--entry", "sleeps", *LAUNCH, *tensors(), "--scalar", "i32=1000"]
    outcome = gpu("compare", DOUBLING, DOUBLING, *arguments)
    assert outcome.expect(0)[-1]["verdict"] == "same"


def test_throttled_samples_are_retaken(gpu):
    (gpu.double / "throttled").write_text("3")
    row = gpu.sleeps(1000, "--number", "1", "--repeat", "40")
    usage = row["gpu"]
    assert (usage["throttled_samples"], usage["throttle_reasons"]) == (3, ["temperature"])
    assert (usage["sm_clock_mhz"], usage["memory_clock_mhz"]) == (1980, 2619)
    assert (len(row["samples_s"]), row["noisy"]) == (40, False)


@pytest.mark.parametrize("trouble", ["throttled", "processes"])
def test_lasting_trouble_makes_a_result_noisy(gpu, trouble):
    (gpu.double / trouble).write_text("1000")
    try:
        row = gpu.sleeps(1000)
    finally:
        (gpu.double / trouble).unlink()
    assert (row["status"], row["noisy"]) == ("ok", True)


def test_a_program_that_arrives_during_a_group_makes_it_noisy(gpu):
    (gpu.double / "arriving").write_text("1000")
    try:
        row = gpu.sleeps(1000)
    finally:
        (gpu.double / "processes").unlink()
    assert "another program" in row["message"]


def test_a_library_is_stopped_while_its_neighbour_runs(gpu):
    hangs = gpu.write("hangs.cu", "#include <unistd.h>\nvoid two_launches() { sleep(600); }")
    flags = ("--entry", "two_launches", *tensors(), "--timeout", "600s", "--detach")
    rows = gpu("run", gpu.library_file(), hangs, *flags).rows
    try:
        wait_until(
            lambda: any(one.status() == psutil.STATUS_STOPPED for one in gpu.sandboxes()), "a stop"
        )
    finally:
        gpu("cancel", *(row["id"] for row in rows))
        gpu("wait", *(row["id"] for row in rows))
