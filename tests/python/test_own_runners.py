"""Users' own runners."""

import concurrent.futures
import dataclasses
import itertools
import math
import threading

import grpc
import pytest

import kdyno
from kdyno.v1.runner_pb2 import AttachResponse
from kdyno.v1.runner_pb2_grpc import RunnerServiceServicer, add_RunnerServiceServicer_to_server
from kdyno.v1.tune_pb2 import TUNING_STATE_CANCELLED, TUNING_STATE_RUNNING, TuneResponse, Tuning
from kdyno.v1.tune_pb2_grpc import TuneServiceServicer, add_TuneServiceServicer_to_server
from tests.harness import wait_until
from tests.harness.process import PATIENCE_S
from tests.python.own_code import FOREVER, Mutator, Runner, made_up_time, made_up_times, redraw


def done(outcome):
    future = concurrent.futures.Future()
    (future.set_exception if isinstance(outcome, Exception) else future.set_result)(outcome)
    return future


def test_a_runner_delegates_to_a_farm(client):
    op = kdyno.Op("input x: f32[m, n]\ny[i] += x[i, j]", {"m": 8, "n": 100}, name="sums")
    tuning = client.tune(op, trials=2, runner=Runner(client.run))
    best = client.best(op, device_model="runner:Runner")
    assert (tuning.trials, tuning.failures, best.checked) == (2, {}, True)
    assert best.time_s == tuning.time_s
    with pytest.raises(kdyno.NoRecordError, match="runner:Runner"):
        client.best(op)


def test_a_runner_needs_no_worker_and_its_times_decide(empty_farm, untuned):
    order = itertools.count()

    def measure(candidates):
        for one in candidates:
            assert (one.op, one.entry, one.target["kind"]) == (untuned, "kernel", "llvm")
            assert one.kernel.read_bytes().startswith(b"\x7fELF")
            n = next(order)
            if n == 0:
                assert one.schedule.export(empty_farm.folder, target=one.target)
                assert one.kernel.read_bytes() == (empty_farm.folder / "kernel.o").read_bytes()
            time_s = made_up_time(one.trace)
            yield (
                kdyno.Failure("timeout", "too slow")
                if n == 1
                else done(time_s)
                if n % 2
                else time_s
            )

    with kdyno.connect(empty_farm.address, empty_farm.data) as client:
        tuning = client.tune(untuned, trials=6, runner=Runner(measure))
        records = client.records()
    assert (tuning.trials, tuning.failures) == (6, {"timeout": 1})
    assert [record.message for record in records if not record.ok] == ["too slow"]
    assert tuning.time_s == pytest.approx(min(made_up_time(r.trace) for r in records if r.ok))
    assert tuning.gflops > 0
    assert not tuning.tasks[0].best.checked


@pytest.mark.parametrize(
    ("function", "complaint"),
    [
        (lambda _: None, "run returned None"),
        (lambda _: [], r"0 outcome\(s\) for \d+"),
        (lambda _: itertools.repeat(1.0), "more outcomes"),
        (lambda some: ["fast"] * len(some), "'fast' for a candidate"),
        (lambda some: [math.nan] * len(some), "a time of nan"),
        (lambda some: [kdyno.Failure("ok")] * len(some), "'ok'.*wrong_result"),
        (lambda some: [done(OSError("unplugged"))] * len(some), "OSError: unplugged"),
    ],
)
def test_a_runner_with_wrong_results(client, untuned, function, complaint):
    with pytest.raises(kdyno.TuningError, match=f"Runner.*{complaint}"):
        client.tune(untuned, trials=1, runner=Runner(function))
    assert client.records(untuned) == []


def test_a_delegate_with_no_worker_is_not_the_candidates_fault(client, untuned):
    def delegate(candidates):
        options = {"labels": {"pool": "none"}, "queue_timeout": 0}
        return client.run(dataclasses.replace(one, **options) for one in candidates)

    with pytest.raises(kdyno.TuningError, match=r"no_worker.*pool"):
        client.tune(untuned, trials=1, runner=Runner(delegate))
    assert client.records(untuned) == []


def test_a_runner_that_raises_loses_no_record(client, untuned):
    error, measured = OSError("unplugged"), []

    def measure_once(candidates):
        if measured:
            raise error
        measured.extend(candidates)
        return made_up_times(candidates)

    with pytest.raises(kdyno.TuningError, match="OSError: unplugged") as raised:
        client.tune(untuned, time=FOREVER, runner=Runner(measure_once))
    assert raised.value.__cause__ is error
    assert [record.trace for record in client.records(untuned)] == [one.trace for one in measured]


class ScriptedCoordinator(RunnerServiceServicer, TuneServiceServicer):
    """Asks for a mutation and reports a trial while a measurement is open. A real one may not."""

    def __init__(self):
        self.measuring = threading.Event()
        self.reported = threading.Event()

    def Attach(self, request, context):
        yield AttachResponse()

    def Tune(self, requests, context):
        job = Tuning(id="t", spec=next(requests).start.spec, state=TUNING_STATE_RUNNING)
        yield TuneResponse(tuning=job)
        candidate = {"placement": {"target": "{}"}, "kernel": {"artifact": "00"}}
        yield TuneResponse(measure={"inputs": [candidate], "traces": [{}]})
        assert self.measuring.wait(PATIENCE_S)
        yield TuneResponse(mutate={"call": 7, "target": "{}"})
        assert next(requests).mutated.call == 7
        job.progress.tasks.add(trials=1)
        yield TuneResponse(tuning=job)
        assert self.reported.wait(PATIENCE_S)
        job.state = TUNING_STATE_CANCELLED
        yield TuneResponse(tuning=job)


def test_a_stuck_runner_holds_up_no_mutator_no_progress_and_no_cancellation(untuned):
    script = ScriptedCoordinator()
    release, outcome = threading.Event(), concurrent.futures.Future()

    def measure(_candidates):
        script.measuring.set()
        release.wait()
        return [outcome]

    server = grpc.server(concurrent.futures.ThreadPoolExecutor(2))
    add_RunnerServiceServicer_to_server(script, server)
    add_TuneServiceServicer_to_server(script, server)
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    try:
        with kdyno.connect(f"127.0.0.1:{port}") as client:
            tuning = client.tune(
                untuned,
                mutators=Mutator(lambda *_: None),
                runner=Runner(measure),
                on_progress=lambda now: now.trials and script.reported.set(),
            )
    finally:
        release.set()
        server.stop(grace=None).wait()
    assert tuning.state == "cancelled"
    wait_until(outcome.cancelled, "the future that nobody wants to be cancelled")


def test_a_runner_answers_on_after_a_restart_and_from_another_client(empty_farm, untuned):
    calls, ids = itertools.count(), []

    def measure(candidates):
        match next(calls):
            case 0:
                empty_farm.coordinator.kill()
                empty_farm.coordinator.wait()
                empty_farm.start_coordinator()
            case 1:
                first.close()
        return made_up_times(candidates)

    first = kdyno.connect(empty_farm.address, empty_farm.data)
    with pytest.raises(kdyno.FarmError, match=r"tuning t\w+: .* is closed"):
        first.tune(
            untuned, trials=3, runner=Runner(measure), on_progress=lambda t: ids.append(t.id)
        )
    with kdyno.connect(empty_farm.address, empty_farm.data) as second:
        with pytest.raises(kdyno.InputError, match="its runner is Runner"):
            second.tuning(ids[0], mutators=[Mutator(redraw)])
        tuning = second.tuning(ids[0], runner=Runner(measure))
    assert (tuning.state, tuning.trials) == ("finished", 3)
