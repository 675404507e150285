"""Schedules as candidates of run, compare and build."""

import pytest

from tests.harness import statuses
from tests.harness.kernels import CORES, NAIVE
from tests.harness.schedules import PARALLEL, REFUSED, WORKLOAD

SQUARE = "--op", "matmul:m=128,n=128,k=128"
ONCE = "--number", "1"


def test_schedules_are_checked_beside_files_in_the_order_given(farm):
    mine = farm.write("mine.json", PARALLEL)
    candidates = "--seed", "1,4..5", NAIVE, "--schedule", "default", mine, NAIVE
    rows = farm("run", *candidates, *SQUARE, *ONCE).expect(0)
    names = ["seed 1", "seed 4", "seed 5", "naive.c", "default", "mine.json", "naive.c"]
    assert [row["name"] for row in rows] == names
    assert all(row["checked"] for row in rows)
    assert rows[0]["build"]["compiler"].startswith("kdyno ")


def test_an_op_alone_is_its_default_schedule(farm):
    [row] = farm("run", "--op", WORKLOAD, *ONCE).expect(0)
    assert (row["name"], row["checked"]) == ("default", True)


@pytest.mark.skipif(len(CORES) < 2, reason="needs two cores")
def test_a_parallel_kernel_runs_in_the_sandbox(farm):
    [row] = farm("run", farm.write("p.json", PARALLEL), *SQUARE, "--threads", "2").expect(0)
    assert row["checked"]
    assert len(row["method"]["cpus"]) == 2


def test_compare_takes_a_file_and_a_schedule(farm):
    [row] = farm("compare", "--schedule", "default", NAIVE, *SQUARE).expect(0)
    assert (row["a"]["name"], row["b"]["name"]) == ("default", "naive.c")
    assert "verdict" in row


def test_a_refused_or_damaged_schedule_costs_one_result(farm):
    files = farm.write("refused.json", REFUSED), farm.write("damaged.json", "{")
    rows = farm("run", *files, "--schedule", "default", "--op", WORKLOAD, *ONCE).expect(1)
    assert statuses(rows) == ["build_error", "build_error", "ok"]
    assert "c.nothing" in rows[0]["message"]
    assert "damaged.json" in rows[1]["message"]


def test_an_unreadable_schedule_is_a_wrong_call_but_the_rest_is_measured(farm):
    rows = farm("run", "absent.json", "--seed", "0", "--op", WORKLOAD, *ONCE).expect(2)
    assert statuses(rows) == ["build_error", "ok"]


def test_with_no_worker_there_is_nothing_to_build_for(empty_farm):
    rows = empty_farm("run", "--op", WORKLOAD, "--queue-timeout", "0").expect(1)
    assert statuses(rows) == ["no_worker"]


def test_what_is_measured_is_what_is_exported(embedded):
    schedule = embedded.write("p.json", PARALLEL)
    flags = "--schedule", schedule, "--target", "llvm -mcpu=haswell", "--threads", "4"
    embedded("emit", WORKLOAD, *flags, "--export", "out").expect(0)
    # Later requests to one compiler must give what its first does.
    repeats = [schedule] * 2 * len(CORES)
    embedded("build", "--op", WORKLOAD, *flags, *repeats, "--artifact-dir", "built").expect(0)
    [built] = (embedded.folder / "built").iterdir()
    assert built.read_bytes() == (embedded.folder / "out/kernel.o").read_bytes()


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (("run", "--seed", "1"), "--op"),
        (("run", "--seed", "5..2", *SQUARE), "0..99"),
        (("run", "--seed", "0..99999999999", *SQUARE), "0..99"),
        (("run", "--seed", "x", *SQUARE), "--seed"),
        (("run", "absent.json", *SQUARE), "absent.json"),
        (("compare", "--seed", "1,2", NAIVE, *SQUARE), "two candidates, not 3"),
    ],
)
def test_a_wrong_call_gets_its_cause(embedded, args, cause):
    outcome = embedded(*args)
    assert outcome.expect(2) == []
    assert cause in outcome.stderr
