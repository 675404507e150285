"""Which worker gets a candidate, and what `no_worker` says when none can."""

import pytest

from tests.harness import Farm, Outcome, statuses
from tests.harness.kernels import CORES, MATMUL, NAIVE, TILED


@pytest.fixture(scope="module")
def racks(tmp_path_factory):
    with Farm(tmp_path_factory.mktemp("racks")) as farm:
        farm.start_worker("--label", "rack=a", "--cpus", CORES[0], name="small")
        farm.start_worker("--label", "rack=b", "--label", "quiet=yes", name="large")
        yield farm


def test_workers_lists_each_with_its_labels_and_detected_target(racks):
    large, small = racks("workers").expect(0)
    assert (small["name"], small["labels"]) == ("small", {"rack": "a"})
    assert (large["name"], large["labels"]) == ("large", {"rack": "b", "quiet": "yes"})
    assert (small["target"]["kind"], small["target"]["num-cores"]) == ("llvm", 1)
    assert "rack=b" in racks.plain("workers").stdout


@pytest.mark.parametrize(("label", "worker"), [("rack=a", "small"), ("quiet=yes", "large")])
def test_a_label_picks_the_worker(racks, label, worker):
    rows = racks("run", TILED, "-D", "TILE=16,32,64", *MATMUL, "--label", label).expect(0)
    assert {row["worker"] for row in rows} == {worker}


@pytest.mark.skipif(len(CORES) < 2, reason="needs two cores")
@pytest.mark.parametrize("flags", [["--threads", "2"], ["--target", "llvm -num-cores=2"]], ids=str)
def test_threads_need_a_worker_with_that_many_cores(racks, flags):
    [row] = racks("run", NAIVE, *MATMUL, *flags).expect(0)
    assert (row["worker"], len(row["method"]["cpus"])) == ("large", 2)


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--label", "rack=c"], ["rack=c", "small", "large"]),
        (["--label", "rack=a", "--label", "quiet=yes"], ["rack=a", "quiet=yes"]),
        (["--threads", "1000"], ["1000", "small"]),
        (["--target", "hexagon"], ["hexagon", "llvm"]),
        (["--target", "llvm -mtriple=riscv64-linux-gnu"], ["riscv64"]),
    ],
    ids=str,
)
def test_no_worker_says_what_was_asked_and_what_is_there(racks, flags, words):
    [row] = racks("run", NAIVE, *MATMUL, *flags, "--queue-timeout", "50ms").expect(1)
    assert row["status"] == "no_worker"
    for word in words:
        assert word in row["message"]


def test_a_candidate_waits_for_a_worker_that_joins_later(empty_farm):
    run = empty_farm.start("run", NAIVE, *MATMUL, "--queue-timeout", "600s", "--json")
    run.await_condition(run.errors, "a note that it is waiting")
    empty_farm.start_worker()
    assert statuses(Outcome.of(run).expect(0)) == ["ok"]


@pytest.mark.parametrize("target", ["llvm", "llvm -mcpu=x86-64-v2"], ids=["to build", "queued"])
def test_the_coordinator_sets_the_default_queue_timeout(tmp_path, target):
    run = ("run", NAIVE, *MATMUL, "--target", target)
    with Farm(tmp_path / "hasty", "--queue-timeout", "50ms") as farm:
        refused = farm(*run)
        assert statuses(refused.expect(1)) == ["no_worker"]
        assert "30 s" not in refused.stderr
    with Farm(tmp_path / "patient", "--queue-timeout", "10m") as farm:
        waiting = farm.start(*run, "--json")
        note = "waiting up to 600 s" if target == "llvm" else "waiting for a worker"
        waiting.await_condition(lambda: note in waiting.errors(), "a note that it is waiting")
        farm.start_worker()
        assert statuses(Outcome.of(waiting).expect(0)) == ["ok"]
