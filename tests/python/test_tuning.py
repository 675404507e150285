"""Tuning jobs and their records."""

import os
import pickle
import signal

import numpy as np
import pytest

import kdyno

SQUARES = "input x: f32[m, n]\nsquares[i] += x[i, j] * x[i, j]"
FOREVER = "1h"


def matmul(m):
    """The tests share a farm's records, so each takes an `m` of its own."""
    return f"matmul:m={m},n=48,k=16"


def trials_of(records):
    return [record for record in records if not record.final_rounds]


def test_a_job_gives_its_progress_a_kernel_an_export_and_records(client, tmp_path):
    seen = []
    tuning = client.tune(matmul(10), trials=6, seed=1, on_progress=seen.append)
    assert (tuning.state, tuning.trials, tuning.failures) == ("finished", 6, {})
    assert seen[-1] is tuning
    assert [one.done for one in seen] == [False] * (len(seen) - 1) + [True]
    assert tuning.gflops == pytest.approx(2 * 10 * 48 * 16 / tuning.time_s / 1e9)
    assert str(tuning).startswith(f"{tuning.id} finished: 6 trials in ")

    a, b = np.ones((10, 16), np.float32), np.ones((16, 48), np.float32)
    np.testing.assert_array_equal(tuning.kernel(a, b), a @ b)
    files = tuning.export(tmp_path, entry="mine")
    assert sorted(path.name for path in files) == ["libmine.so", "mine.h", "mine.o"]
    assert client.run([tuning.schedule])[0].result().ok

    [task] = tuning.tasks
    assert task.improvements[0].trial == 1
    assert task.best.checked
    assert client.best(matmul(10)).trace == task.best.trace == tuning.schedule.trace
    assert len(trials_of(client.records(matmul(10)))) == 6
    assert client.tuning(tuning.id) == pickle.loads(pickle.dumps(tuning)) == tuning


def test_weighted_workloads_with_an_op_of_your_own(client):
    squares = kdyno.Op(SQUARES, {"m": 8, "n": 100}, name="squares")
    tuning = client.tune({matmul(11): 3, squares: 0.5}, trials=8, strategy="random")
    first, second = tuning.tasks
    assert (first.workload, first.weight, second.weight) == (matmul(11), 3, 0.5)
    assert vars(second.workload) == vars(squares)
    assert tuning.time_s == pytest.approx(3 * first.best.time_s + 0.5 * second.best.time_s)
    assert (client.best(squares).kernel(np.full((8, 100), 2, np.float32)) == 400).all()
    with pytest.raises(kdyno.InputError, match=r"2 workloads: use tasks\[i\].best"):
        _ = tuning.kernel


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="it needs two cores")
def test_a_record_keeps_its_threads(client):
    tuning = client.tune("matmul:m=128,n=128,k=64", threads=2, trials=2)
    assert tuning.kernel.target["num-cores"] == 2
    assert (tuning.kernel(np.ones((128, 64), "f4"), np.ones((64, 128), "f4")) == 64).all()
    assert client.best("matmul:m=128,n=128,k=64", threads=2).target == tuning.kernel.target
    with pytest.raises(kdyno.NoRecordError):
        client.best("matmul:m=128,n=128,k=64")


def test_a_detached_job_outlives_its_client_and_is_cancelled_by_another(farm, client):
    with kdyno.connect(farm.address, farm.data) as starter:
        started = starter.tune(matmul(12), time=FOREVER, detach=True)
    assert not started.done
    assert not client.tuning(started.id, wait=False).done

    def cancel_once_there_is_a_best(tuning):
        if tuning.time_s:
            client.cancel_tuning(tuning.id)

    tuning = client.tuning(started.id, on_progress=cancel_once_there_is_a_best)
    assert tuning.state == "cancelled"
    assert client.cancel_tuning(started.id) == tuning
    assert client.best(matmul(12)).time_s == tuning.time_s


def test_ctrl_c_cancels_and_keeps_the_best(client, caplog):
    seen = []

    def interrupt(tuning):
        seen.append(tuning)
        if tuning.time_s:
            signal.raise_signal(signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        client.tune(matmul(13), time=FOREVER, on_progress=interrupt)
    assert client.tuning(seen[0].id, wait=False).state == "cancelled"
    assert client.best(matmul(13)).time_s <= seen[-1].time_s
    assert f"{seen[0].id} cancelled" in caplog.text


def test_an_onlooker_that_leaves_does_not_cancel(client):
    started = client.tune(matmul(14), time=FOREVER, detach=True)
    with pytest.raises(ZeroDivisionError):
        client.tuning(started.id, on_progress=lambda _: 1 / 0)
    assert not client.tuning(started.id, wait=False).done
    assert client.cancel_tuning(started.id).state == "cancelled"


def test_a_job_rides_out_a_restart(empty_farm):
    empty_farm.start_worker()
    before = []

    def restart_once_and_then_see_it_go_on(tuning):
        if tuning.trials and not before:
            before.extend(client.records())
            empty_farm.coordinator.kill()
            empty_farm.coordinator.wait()
            empty_farm.start_coordinator()
            stored.append(len(client.records()))
        elif before and tuning.trials > stored[0]:
            client.cancel_tuning(tuning.id)

    stored = []
    with kdyno.connect(empty_farm.address, empty_farm.data) as client:
        tuning = client.tune(
            "matmul:m=64,n=96,k=64", time=FOREVER, on_progress=restart_once_and_then_see_it_go_on
        )
        assert tuning.state == "cancelled"
        assert client.records()[: len(before)] == before


def test_records_move_between_farms(client, embedded, tmp_path):
    client.tune(matmul(15), trials=3)
    records = client.records(matmul(15))
    path = tmp_path / "records.jsonl"
    assert client.export_records(path, matmul(15)) == len(records)
    assert len(path.read_text().splitlines()) == len(records)
    with kdyno.connect(data=embedded.data) as other:
        (tmp_path / "bad.jsonl").write_text(path.read_text() + "{\n")
        with pytest.raises(kdyno.InputError, match=f"bad.jsonl:{len(records) + 1}"):
            other.import_records(tmp_path / "bad.jsonl")
        assert other.records() == []
        assert [other.import_records(path), other.import_records(path)] == [len(records), 0]
        assert other.records() == records
        assert other.best(matmul(15)) == client.best(matmul(15))


def test_no_worker(client):
    with pytest.raises(kdyno.TuningError, match=r"no worker.*pool") as raised:
        client.tune(matmul(16), labels={"pool": "none"}, queue_timeout=0)
    assert raised.value.tuning.time_s is None
    with pytest.raises(kdyno.NoRecordError, match="no candidate has been ok"):
        _ = raised.value.tuning.kernel
    with pytest.raises(kdyno.NoRecordError, match=matmul(16)):
        client.best(matmul(16))


@pytest.mark.parametrize(
    ("workloads", "options", "complaint"),
    [
        ("matmul:m=1", {}, r"\bn\b"),
        (kdyno.Op("y[i] = ", name="mine"), {}, r"^mine\.op"),
        ([], {}, "at least one workload"),
        (7, {}, "7 is not a workload"),
        ({matmul(1): 0}, {}, "weight of matmul.* is 0"),
        (matmul(1), {"trials": 0}, "trials"),
        (matmul(1), {"time": "soon"}, "time"),
        (matmul(1), {"strategy": "luck"}, "evolution"),
        (matmul(1), {"target": "lvm"}, "llvm"),
        (matmul(1), {"mutators": "MutateTiles"}, "MutateTileSize"),
        (matmul(1), {"mutators": [kdyno.PyMutator]}, "is not a mutator"),
        (matmul(1), {"runner": print}, "kdyno.PyRunner"),
        (matmul(1), {"detach": True, "on_progress": print}, "detached"),
    ],
)
def test_a_wrong_call(client, workloads, options, complaint):
    with pytest.raises(kdyno.InputError, match=complaint):
        client.tune(workloads, **options)


def test_an_unknown_id(client):
    for call in client.tuning, client.cancel_tuning:
        with pytest.raises(kdyno.InputError, match="tnothing"):
            call("tnothing")
