"""Users' own mutators, and the traces that they change."""

import pytest

import kdyno
from tests.python.own_code import FOREVER, Mutator, Runner, made_up_times, redraw


def test_a_trace_shows_its_decisions_and_changes_one(untuned):
    s = kdyno.Schedule(untuned)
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
    assert kdyno.Schedule.replay(untuned, changed).extent_of("c.i1") == 3
    assert changed.with_decision(0, 5) == trace == s.trace
    for decision, value in (size, 9), (size, "root"), (unrolling, 32), (2, 1), (-1, 16):
        with pytest.raises(kdyno.InputError, match=r"cannot draw|has 2 decisions"):
            trace.with_decision(decision, value)


def test_each_workload_has_a_clone_of_a_mutator(client, untuned):
    workloads = [untuned, "matmul:m=32,n=64,k=128"]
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


def test_a_mutators_trace_is_measured(client, untuned):
    own = kdyno.Trace((kdyno.Step("split", ("c.i", 7)), kdyno.Step("unroll", ("c.i1",))))
    client.tune(untuned, trials=4, mutators=Mutator(lambda *_: own))
    assert own in [record.trace for record in client.records(untuned) if record.ok]


@pytest.mark.parametrize(
    ("function", "complaint", "cause"),
    [
        (lambda: 1 / 0, "ZeroDivisionError: division by zero", ZeroDivisionError),
        (lambda: "split", "returned a str, not a kdyno.Trace", TypeError),
        (lambda: kdyno.Trace((kdyno.Step("unroll", ("c.z",)),)), r"c\.z", type(None)),
    ],
)
def test_a_faulty_mutator_fails_the_job_and_loses_no_record(
    client, untuned, function, complaint, cause
):
    mutator = Mutator(lambda *_: function() if client.records(untuned) else None)
    with pytest.raises(kdyno.TuningError, match=f"Mutator.*{complaint}") as raised:
        client.tune(untuned, time=FOREVER, mutators=mutator, runner=Runner(made_up_times))
    assert type(raised.value.__cause__) is cause
    assert len(client.records(untuned)) == raised.value.tuning.trials > 0
    assert client.best(untuned, device_model="runner:Runner") == raised.value.tuning.tasks[0].best


def test_two_mutators_of_one_name(client, untuned):
    with pytest.raises(kdyno.InputError, match="two mutators are named Mutator"):
        client.tune(untuned, mutators=[Mutator(redraw), Mutator(redraw)])
