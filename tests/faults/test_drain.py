"""How a worker meets what a cluster does to it: signals, probes and an allocation of cores."""

import json
import signal

import pytest

from tests.faults.gate import Gate
from tests.harness import Outcome, statuses, wait_until
from tests.harness.kernels import CORES, DOUBLES, VECTORS


@pytest.fixture
def gate(empty_farm):
    return Gate(empty_farm)


def await_drain(farm):
    wait_until(lambda: farm("workers").rows[0]["paused"] == "drained", "the drain")


def await_status(path, word):
    wait_until(lambda: path.exists() and path.read_text() == f"{word}\n", f"the status {word}")


def test_a_drain_finishes_what_runs_and_takes_nothing_more(empty_farm, gate):
    status = empty_farm.folder / "status"
    worker = empty_farm.start_worker("--log-format", "json", "--status-file", status)
    later = ("run", empty_farm.write("later.c", DOUBLES), *VECTORS, "--detach")
    run = empty_farm.start("run", *gate.sweep(), "--json")
    gate.await_sandbox(worker.pid)
    worker.send_signal(signal.SIGUSR1)
    await_drain(empty_farm)
    await_status(status, "draining")
    empty_farm(*later, "--target", json.dumps(empty_farm("workers").rows[0]["target"])).expect(0)

    gate.open()
    assert statuses(Outcome.of(run).expect(0)) == ["ok"]
    assert Outcome.of(worker).code == 0
    assert empty_farm("jobs").rows[0]["queued"] == 1
    events = [json.loads(line)["event"] for line in worker.errors().splitlines()]
    assert events == ["connected", "draining"]


def test_sigterm_cuts_a_drain_short(empty_farm, gate):
    worker = empty_farm.start_worker()
    empty_farm("run", *gate.sweep(), "--detach").expect(0)
    gate.await_sandbox(worker.pid)
    worker.send_signal(signal.SIGUSR1)
    await_drain(empty_farm)
    worker.terminate()
    assert Outcome.of(worker).code == 0
    wait_until(lambda: empty_farm("jobs").rows[0]["queued"] == 1, "the candidate to be requeued")


def test_a_worker_with_no_coordinator_drains_at_once(embedded):
    worker = embedded.start("worker")
    worker.await_condition(lambda: "not connected" in worker.errors(), "its first attempt")
    worker.send_signal(signal.SIGUSR1)
    assert Outcome.of(worker).code == 0


def test_a_sigterm_that_reaches_the_sandbox_first_is_not_the_candidates_crash(empty_farm, gate):
    worker = empty_farm.start_worker()
    run = empty_farm.start("run", *gate.sweep(), "--json")
    sandbox = gate.await_sandbox(worker.pid)
    sandbox.terminate()
    wait_until(lambda: not sandbox.is_running(), "the sandbox to be reaped")
    worker.terminate()
    assert Outcome.of(worker).code == 0

    gate.open()
    empty_farm.start_worker()
    assert statuses(Outcome.of(run).expect(0)) == ["ok"]


def test_a_sigterm_for_the_sandbox_alone_is_a_crash(empty_farm, gate):
    worker = empty_farm.start_worker()
    run = empty_farm.start("run", *gate.sweep(), "--json")
    gate.await_sandbox(worker.pid).terminate()
    (row,) = Outcome.of(run).expect(1)
    assert row["status"] == "crash"
    assert "SIGTERM" in row["message"]


def test_the_status_file_follows_the_worker(empty_farm):
    status = empty_farm.folder / "status"
    worker = empty_farm.start_worker("--status-file", status)
    await_status(status, "ready")
    empty_farm("drain", worker.name).expect(0)
    await_status(status, "paused")

    empty_farm.coordinator.stop()
    await_status(status, "connecting")
    status.unlink()
    await_status(status, "connecting")
    worker.stop()
    assert not status.exists()


def test_a_status_file_that_cannot_be_written_is_refused(embedded):
    outcome = embedded.plain("worker", "--status-file", "no/such/status")
    assert outcome.code == 2
    assert "--status-file: cannot write no/such/status" in outcome.stderr


def test_cores_keeps_none_spare_and_warns_if_it_is_not_bound(empty_farm):
    whole = empty_farm.start_worker("--cores", len(CORES))
    empty_farm.start_worker()
    part = empty_farm.start_worker("--cores", 1)
    taken, by_default, one = empty_farm("workers").expect(0)
    cores = by_default["target"]["num-cores"]
    assert (taken["slots"], taken["target"]["num-cores"]) == (cores, cores)
    assert (one["slots"], one["target"]["num-cores"]) == (1, 1)
    assert "not bound" not in whole.errors()
    assert ("not bound" in part.errors()) == (cores > 1)


def test_workers_that_share_a_machine_and_a_data_folder_do_not_collide(empty_farm):
    first, second = (empty_farm.start("worker") for _ in range(2))
    second.await_condition(lambda: len(set(empty_farm.worker_names())) == 2, "two names")
    assert len(list(empty_farm.data.glob("workers/kdyno-*"))) == 2
    first.stop()
    kernel = empty_farm.write("doubles.c", DOUBLES)
    assert statuses(empty_farm("run", kernel, *VECTORS).expect(0)) == ["ok"]
