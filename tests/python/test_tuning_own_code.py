"""Users' own mutators and runners."""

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

FOREVER = "1h"
_ROWS = itertools.count(60)


@pytest.fixture
def matmul():
    """One that the module's farm has no record of."""
    return f"matmul:m={next(_ROWS)},n=96,k=32"


class Mutator(kdyno.PyMutator):
    """Of a function, which its clones share."""

    def __init__(self, function):
        self.function = function

    def initialize_with_tune_context(self, context):
        self.context = context

    def apply(self, trace, rng):
        return self.function(self, trace, rng)


class Runner(kdyno.PyRunner):
    def __init__(self, function):
        self.function = function

    def run(self, candidates):
        return self.function(candidates)


def made_up_time(trace):
    return 1e-6 * (1 + sum(one.value for one in trace.decisions if one.choices))


def made_up_times(candidates):
    return [made_up_time(one.trace) for one in candidates]


def redraw(_mutator, trace, rng):
    decision = rng.choice([one for one in trace.decisions if one.choices])
    return trace.with_decision(decision, rng.choice(decision.choices))


def done(outcome):
    future = concurrent.futures.Future()
    (future.set_exception if isinstance(outcome, Exception) else future.set_result)(outcome)
    return future


def test_a_trace_shows_its_decisions_and_changes_one(matmul):
    s = kdyno.Schedule(matmul)
    [rows] = s.sample_tile_sizes("c.i", [8], decision=[5])
    outer, _ = s.split("c.i", rows)
    s.pragma(outer, "auto_unroll_max_step", s.sample_category({16: 1, 64: 3}))
    trace = s.trace
    size, unrolling = trace.decisions
    assert str(trace) == s.emit("steps")
    assert (size.value, size.choices, size.used_by) == (5, range(1, 9), (trace.steps[1],))
    assert (unrolling.position, unrolling.value, unrolling.choices) == (1, 64, (16, 64))

    changed = trace.with_decision(size, 3)
    assert changed.steps[1].operands == ("c.i", kdyno.Sampled(0, 3))
    assert changed.steps[2:] == trace.steps[2:]
    assert kdyno.Schedule.replay(matmul, changed).extent_of("c.i1") == 3
    assert changed.with_decision(0, 5) == trace == s.trace
    for decision, value in (size, 9), (size, "root"), (unrolling, 32), (2, 1), (-1, 16):
        with pytest.raises(kdyno.InputError, match=r"cannot draw|has 2 decisions"):
            trace.with_decision(decision, value)


def test_each_workload_has_a_clone_of_a_mutator(client, matmul):
    workloads = [matmul, "matmul:m=32,n=64,k=128"]
    clones = {}

    def note(clone, trace, rng):
        assert clones.setdefault(clone.context.workload, clone) is clone is not mutator
        assert clone.context.target["mcpu"]
        return redraw(clone, trace, rng)

    tuning = client.tune(
        workloads,
        time=FOREVER,
        mutators={
            "DefaultLLVM": 1,
            "MutateParallel(max_jobs_per_core=4)": 1,
            (mutator := Mutator(note)): 2,
        },
        on_progress=lambda tuning: len(clones) == 2 and client.cancel_tuning(tuning.id),
    )
    assert (tuning.state, set(clones)) == ("cancelled", set(workloads))


def test_a_mutators_trace_is_measured(client, matmul):
    own = kdyno.Trace((kdyno.Step("split", ("c.i", 7)), kdyno.Step("unroll", ("c.i1",))))
    client.tune(matmul, trials=4, mutators=Mutator(lambda *_: own))
    assert own in [record.trace for record in client.records(matmul) if record.ok]


@pytest.mark.parametrize(
    ("function", "complaint", "cause"),
    [
        (lambda: 1 / 0, "ZeroDivisionError: division by zero", ZeroDivisionError),
        (lambda: "split", "returned a str, not a kdyno.Trace", TypeError),
        (lambda: kdyno.Trace((kdyno.Step("unroll", ("c.z",)),)), r"c\.z", type(None)),
    ],
)
def test_a_faulty_mutator_fails_the_job_and_loses_no_record(
    client, matmul, function, complaint, cause
):
    mutator = Mutator(lambda *_: function() if client.records(matmul) else None)
    with pytest.raises(kdyno.TuningError, match=f"Mutator.*{complaint}") as raised:
        client.tune(matmul, time=FOREVER, mutators=mutator, runner=Runner(made_up_times))
    assert type(raised.value.__cause__) is cause
    assert len(client.records(matmul)) == raised.value.tuning.trials > 0
    assert client.best(matmul, device_model="runner:Runner") == raised.value.tuning.tasks[0].best


def test_two_mutators_of_one_name(client, matmul):
    with pytest.raises(kdyno.InputError, match="two mutators are named Mutator"):
        client.tune(matmul, mutators=[Mutator(redraw), Mutator(redraw)])


def test_a_runner_delegates_to_a_farm(client):
    op = kdyno.Op("input x: f32[m, n]\ny[i] += x[i, j]", {"m": 8, "n": 100}, name="sums")
    tuning = client.tune(op, trials=2, runner=Runner(client.run))
    best = client.best(op, device_model="runner:Runner")
    assert (tuning.trials, tuning.failures, best.checked) == (2, {}, True)
    assert best.time_s == tuning.time_s
    with pytest.raises(kdyno.NoRecordError, match="runner:Runner"):
        client.best(op)


def test_a_runner_needs_no_worker_and_its_times_decide(empty_farm, matmul):
    order = itertools.count()

    def measure(candidates):
        for one in candidates:
            assert (one.op, one.entry, one.target["kind"]) == (matmul, "kernel", "llvm")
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
        tuning = client.tune(matmul, trials=6, runner=Runner(measure))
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
def test_a_runner_with_wrong_results(client, matmul, function, complaint):
    with pytest.raises(kdyno.TuningError, match=f"Runner.*{complaint}"):
        client.tune(matmul, trials=1, runner=Runner(function))
    assert client.records(matmul) == []


def test_a_delegate_with_no_worker_is_not_the_candidates_fault(client, matmul):
    def delegate(candidates):
        options = {"labels": {"pool": "none"}, "queue_timeout": 0}
        return client.run(dataclasses.replace(one, **options) for one in candidates)

    with pytest.raises(kdyno.TuningError, match=r"no_worker.*pool"):
        client.tune(matmul, trials=1, runner=Runner(delegate))
    assert client.records(matmul) == []


def test_a_runner_that_raises_loses_no_record(client, matmul):
    error, measured = OSError("unplugged"), []

    def measure_once(candidates):
        if measured:
            raise error
        measured.extend(candidates)
        return made_up_times(candidates)

    with pytest.raises(kdyno.TuningError, match="OSError: unplugged") as raised:
        client.tune(matmul, time=FOREVER, runner=Runner(measure_once))
    assert raised.value.__cause__ is error
    assert [record.trace for record in client.records(matmul)] == [one.trace for one in measured]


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


def test_a_stuck_runner_holds_up_no_mutator_no_progress_and_no_cancellation(matmul):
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
                matmul,
                mutators=Mutator(lambda *_: None),
                runner=Runner(measure),
                on_progress=lambda now: now.trials and script.reported.set(),
            )
    finally:
        release.set()
        server.stop(grace=None).wait()
    assert tuning.state == "cancelled"
    wait_until(outcome.cancelled, "the future that nobody wants to be cancelled")


def test_a_runner_answers_on_after_a_restart_and_from_another_client(empty_farm, matmul):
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
        first.tune(matmul, trials=3, runner=Runner(measure), on_progress=lambda t: ids.append(t.id))
    with kdyno.connect(empty_farm.address, empty_farm.data) as second:
        with pytest.raises(kdyno.InputError, match="its runner is Runner"):
            second.tuning(ids[0], mutators=[Mutator(redraw)])
        tuning = second.tuning(ids[0], runner=Runner(measure))
    assert (tuning.state, tuning.trials) == ("finished", 3)
