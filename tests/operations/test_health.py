"""Probes, draining and resuming, with real workers."""

import signal

from tests.harness import Outcome, statuses, wait_until
from tests.harness.clock import Clock
from tests.harness.kernels import CORES, DOUBLES, VECTORS


def paused(farm):
    return {row["name"]: row["paused"] for row in farm("workers").expect(0)}


def test_a_slow_worker_pauses_and_its_group_goes_elsewhere(empty_farm):
    farm, clock = empty_farm, Clock(empty_farm.folder)
    run = ("run", farm.write("doubles.c", DOUBLES), *VECTORS, "--json")
    farm.start_worker("--cpus", CORES[0], name="hot", **clock.variables)
    farm.plain(*run).expect(0)
    clock.set(slowdown=10)
    command = farm.start(*run)
    reason = wait_until(lambda: paused(farm)["hot"], "a pause")
    assert "times its usual time" in reason
    assert reason.split()[0] in farm.plain("workers").stdout

    cool = farm.start_worker("--cpus", CORES[0], name="cool")
    assert [(row["status"], row["worker"]) for row in Outcome.of(command).expect(0)] == [
        ("ok", "cool")
    ]
    cool.stop()
    farm("resume", "hot").expect(0)
    assert farm.plain(*run).expect(0)[0]["worker"] == "hot"


def test_drain_resume_and_sigterm_lose_nothing(empty_farm):
    farm = empty_farm
    worker = farm.start_worker("--cpus", CORES[0], name="board")
    sweep = ("-D", "V=" + ",".join(map(str, range(12))), "--min-repeat-ms", "100", "--repeat", "3")
    command = farm.start("run", farm.write("doubles.c", DOUBLES), *VECTORS, *sweep, "--json")
    wait_until(lambda: any(job["running"] for job in farm("jobs").expect(0)), "a group to start")
    assert farm("drain", "board").expect(0) == [{"worker": "board", "event": "drained"}]
    (job,) = farm("jobs").expect(0)
    assert (job["running"], job["failed"]) == (0, 0)
    assert job["ok"] > 0

    farm.coordinator.kill()
    farm.coordinator.wait()
    farm.start_coordinator()
    assert wait_until(lambda: paused(farm), "the worker") == {"board": "drained"}
    farm("resume", "board").expect(0)
    worker.send_signal(signal.SIGTERM)
    assert worker.wait() == 0
    farm.start_worker()
    assert statuses(Outcome.of(command).expect(0)) == ["ok"] * 12
    assert "no worker named 'board'" in farm("drain", "board").stderr
