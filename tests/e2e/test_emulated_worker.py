"""A worker that is told that its machine is emulated. tests/system/test_arm.py has a real one."""

from tests.harness.kernels import CRASHES, MATMUL, NAIVE


def test_its_results_are_simulated_and_its_model_is_its_own(empty_farm):
    empty_farm.start_worker("--label", "is=real", KDYNO_SIMULATED=0)
    empty_farm.start_worker("--label", "is=emulated", KDYNO_SIMULATED=1)
    (real,) = empty_farm("run", NAIVE, *MATMUL, "--label", "is=real").expect(0)
    assert "simulated" not in real
    for row in empty_farm("run", NAIVE, CRASHES, *MATMUL, "--label", "is=emulated").expect(1):
        assert row["simulated"]
        assert "packets" not in row
        assert row["device_model"] == f"emulated {real['device_model']}"


def test_a_tuning_jobs_time_is_marked_wherever_it_is_shown(empty_farm):
    empty_farm.start_worker(KDYNO_SIMULATED=1)
    workload = "softmax:m=2,n=16"
    for command in (("tune", workload, "--trials", 2), ("best", workload), ("jobs",)):
        assert empty_farm(*command).expect(0)[-1]["simulated"]
    assert "(simulated)" in empty_farm.plain("jobs").stdout
