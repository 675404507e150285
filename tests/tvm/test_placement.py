"""Which workers a runner measures on."""

import pytest

import kdyno
from tests.harness import Farm
from tests.tvm.candidates import measure
from tests.tvm.fake_worker import FakeWorker


def test_several_models_are_refused_and_listed(empty_farm, make_runner, matmuls):
    with FakeWorker(empty_farm, "alpha"), FakeWorker(empty_farm, "beta"):
        with pytest.raises(kdyno.FarmError, match=r"(?s)labels.*'alpha'.*'beta'"):
            make_runner(empty_farm.address).run(matmuls)
        assert empty_farm("jobs").expect(0) == []


@pytest.mark.parametrize(
    "choice", [{"labels": {"model": "beta"}}, {"device_model": "beta"}, {"target": "llvm"}]
)
def test_a_choice_among_models(empty_farm, make_runner, matmuls, results, choice):
    with FakeWorker(empty_farm, "alpha"), FakeWorker(empty_farm, "beta", slots=2):
        measure(make_runner(empty_farm.address, **choice), matmuls)
    assert [result.worker for result in results] == ["beta"] * len(matmuls)


def test_with_no_target_it_goes_by_the_objects_machine(empty_farm, make_runner, matmuls, results):
    with FakeWorker(empty_farm, "foreign", triple="riscv64-linux-gnu"):
        runner = make_runner(empty_farm.address, queue_timeout=0)
        with pytest.raises(kdyno.FarmError, match=r"(?s)built for.*riscv64"):
            runner.run(matmuls)
        with FakeWorker(empty_farm, "native"):
            measure(runner, matmuls)
    assert {result.worker for result in results} == {"native"}


def test_later_batches_stay_on_the_first_model(empty_farm, make_runner, matmuls, results):
    runner = make_runner(empty_farm.address)
    with FakeWorker(empty_farm, "first"):
        measure(runner, matmuls)
    with FakeWorker(empty_farm, "newcomer"):
        futures = runner.run(matmuls)
        with FakeWorker(empty_farm, "first"):
            assert [future.result().error_msg for future in futures] == [None] * len(matmuls)
    assert {result.device_model for result in results} == {"first"}


def test_it_raises_if_no_worker_has_ever_matched(farm, make_runner, matmuls):
    runner = make_runner(farm.address, labels={"rack": "nowhere"}, queue_timeout=0.1)
    with pytest.raises(kdyno.FarmError, match="nowhere"):
        runner.run(matmuls)


@pytest.mark.parametrize(("timeout", "waits"), [("0", False), ("1s", True)])
def test_the_coordinator_sets_how_long_it_waits(
    tmp_path, make_runner, matmuls, caplog, timeout, waits
):
    with Farm(tmp_path / "farm", "--queue-timeout", timeout) as farm:
        runner = make_runner(farm.address)
        with pytest.raises(kdyno.FarmError, match="no worker"):
            runner.run(matmuls)
    assert ("waiting for a worker" in caplog.text) == waits
