"""A tuning job goes on while the processes of its farm are killed."""

import resource
import signal
from collections import Counter

import grpc
import pytest

from kdyno.v1 import runner_pb2, runner_pb2_grpc, tune_pb2, tune_pb2_grpc, tuning_pb2
from kdyno.v1.result_pb2 import STATUS_OK
from tests.harness import Outcome, processes_using, wait_until
from tests.harness.kernels import CORES

WORKLOAD = "matmul:m=48,n=48,k=48"
TRIALS = 40


class Job:
    """The coordinator's view of its one tuning job."""

    def __init__(self, farm):
        self.farm = farm

    def call(self, method, **fields):
        with grpc.insecure_channel(self.farm.address) as channel:
            request = getattr(tune_pb2, f"{method}Request")(**fields)
            answer = getattr(tune_pb2_grpc.TuneServiceStub(channel), method)(request, timeout=60)
            return list(answer) if method == "ExportRecords" else answer

    def tuning(self):
        return next(iter(self.call("ListTunings").tunings), tune_pb2.Tuning())

    def trials(self):
        return sum(task.trials for task in self.tuning().progress.tasks)

    def records(self):
        return [record for part in self.call("ExportRecords") for record in part.records]

    def workers(self):
        with grpc.insecure_channel(self.farm.address) as channel:
            stub = runner_pb2_grpc.RunnerServiceStub(channel)
            return stub.ListWorkers(runner_pb2.ListWorkersRequest(), timeout=60).workers

    def start(self, trials=TRIALS):
        return self.farm.start("tune", WORKLOAD, "--trials", trials, "--json")

    def freeze_midway(self, command, worker):
        """Stops the worker while work remains, so that a kill cannot come too late."""
        command.await_condition(self.trials, "the first trial")
        worker.send_signal(signal.SIGSTOP)
        assert self.trials() < TRIALS

    def assert_complete(self, command):
        """Every trial has one record, and none is a failure."""
        last = Outcome.of(command).expect(0)[-1]
        assert (last["trials"], last["failures"]) == (TRIALS, {})
        trials = [record for record in self.records() if not record.final_rounds]
        assert Counter(record.status for record in trials) == {STATUS_OK: TRIALS}
        assert len({record.program for record in trials}) == TRIALS
        assert self.farm("best", WORKLOAD).expect(0)[0]["time_s"] == last["time_s"]


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGTERM], ids=["killed", "stopped"])
def test_a_job_resumes_after_its_coordinator_and_loses_no_record(empty_farm, ending):
    job, worker = Job(empty_farm), empty_farm.start_worker()
    command = job.start()
    job.freeze_midway(command, worker)
    before, elapsed_s = job.records(), job.tuning().progress.elapsed_s
    empty_farm.coordinator.send_signal(ending)
    empty_farm.coordinator.wait()

    empty_farm.start_coordinator()
    assert job.records()[: len(before)] == before
    assert job.tuning().progress.elapsed_s >= elapsed_s
    assert job.trials() == len(job.records())
    worker.send_signal(signal.SIGCONT)
    job.assert_complete(command)
    assert len(job.call("ListTunings").tunings) == 1


def test_a_killed_worker_stops_the_clock_and_costs_no_candidate(empty_farm):
    job, worker = Job(empty_farm), empty_farm.start_worker()
    command = job.start()
    job.freeze_midway(command, worker)
    wait_until(lambda: job.workers()[0].leased, "the worker to hold candidates")
    worker.kill()
    wait_until(lambda: job.tuning().state == tune_pb2.TUNING_STATE_WAITING, "the job to wait")
    assert "no worker for" in job.tuning().message

    empty_farm.start_worker()
    job.assert_complete(command)


def test_every_matching_worker_measures(empty_farm):
    for core in (CORES[0], CORES[-1]):
        empty_farm.start_worker("--cpus", core)
    job = Job(empty_farm)
    job.assert_complete(job.start())
    assert all(worker.finished > 0 for worker in job.workers())


def test_a_job_waits_for_a_full_disk(empty_farm):
    job, worker = Job(empty_farm), empty_farm.start_worker()
    command = job.start()
    job.freeze_midway(command, worker)
    pid, unlimited = empty_farm.coordinator.pid, resource.RLIM_INFINITY
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (0, unlimited))
    wait_until(lambda: "free space" in job.tuning().message, "the job to tell of the disk")
    assert job.tuning().state == tune_pb2.TUNING_STATE_WAITING

    resource.prlimit(pid, resource.RLIMIT_FSIZE, (unlimited, unlimited))
    worker.send_signal(signal.SIGCONT)
    job.assert_complete(command)


def test_a_dropped_call_cancels_the_job_that_asked_for_that(empty_farm):
    job = Job(empty_farm)
    spec = tuning_pb2.TuneSpec(
        tasks=[{"workload": {"spelling": WORKLOAD}}], limits={"queue_timeout_s": 600}
    )
    start = tune_pb2.TuneRequest(start={"spec": spec, "cancel_on_disconnect": True})
    with grpc.insecure_channel(empty_farm.address) as channel:
        call = tune_pb2_grpc.TuneServiceStub(channel).Tune(iter([start]))
        assert next(call).tuning.id == job.tuning().id
        call.cancel()
    wait_until(lambda: job.tuning().state == tune_pb2.TUNING_STATE_CANCELLED, "the job to end")


def test_a_detached_job_keeps_the_embedded_coordinator_until_it_is_done(embedded):
    (started,) = embedded("tune", WORKLOAD, "--trials", 8, "--detach").expect(0)
    wait_until(lambda: not processes_using(embedded.data), "the coordinator to exit")
    (listed,) = embedded("jobs").expect(0)
    assert (listed["id"], listed["state"], listed["trials"]) == (started["id"], "finished", 8)
