"""`kdyno best`, and records on their way from one database to another."""

import json

import pytest

from tests.harness import Outcome

MATMUL = "matmul:m=12,n=40,k=24"
OWN = "squares.op:i=6,j=50"


@pytest.fixture(scope="module")
def tuned(farm):
    """The result for MATMUL. The farm also has records of OWN."""
    farm.write("squares.op", "y[i] += x[i, j] * x[i, j]")
    farm("tune", OWN, "--trials", "2").expect(0)
    [row] = farm("tune", MATMUL, "--trials", "4", "--export", "tuned").expect(0)
    return row


@pytest.fixture(scope="module")
def lines(farm, tuned):
    return farm.plain("records", "export").stdout.splitlines()


def object_in(cli, folder):
    return (cli.folder / folder / "kernel.o").read_bytes()


def test_best_is_what_tuning_found(farm, tuned):
    [best] = farm("best", MATMUL, "--target", "llvm -num-cores=1", "--export", "best").expect(0)
    for field in ("workload", "time_s", "gflops", "checked", "trials", "target", "device_model"):
        assert best[field] == tuned[field]
    assert object_in(farm, "best") == object_in(farm, "tuned")


def test_its_trace_is_a_schedule_for_run_and_emit(farm, tuned):
    farm.write("best.json", farm.plain("best", MATMUL, "--format", "trace").stdout)
    [row] = farm("run", "--op", MATMUL, "--schedule", "best.json").expect(0)
    assert row["checked"]
    flags = "--schedule", "best.json", "--target", json.dumps(tuned["target"])
    farm("emit", MATMUL, *flags, "--export", "emitted").expect(0)
    assert object_in(farm, "emitted") == object_in(farm, "tuned")


@pytest.mark.parametrize("words", ["softmax:m=2,n=3", f"{MATMUL} --threads 2", f"{MATMUL} --cold"])
def test_with_no_record_best_says_what_to_run(farm, tuned, words):
    outcome = farm("best", *words.split())
    assert outcome.expect(1) == []
    assert f"kdyno tune {words}\n" in outcome.stderr


def test_best_gives_what_there_is_of_several(farm, tuned):
    own, missing, total = farm("best", OWN, "softmax:m=2,n=3", "--export", "some").expect(1)
    assert "some/squares_i6_j50/squares_i6_j50.h" in own["files"]
    assert not {"time_s", "files"} & {*missing, *total}


def test_export_picks_by_workload_and_target(farm, lines):
    records = list(map(json.loads, lines))
    assert {record["version"] for record in records} == {1}
    own = [record for record in records if "definition" in record["workload"]]
    assert 2 <= len(own) < len(records)
    assert farm("records", "export", OWN).expect(0) == own
    assert farm("records", "export", "--target", "cuda").expect(0) == []


def test_records_move_to_another_database(farm, embedded, tuned, lines):
    file = embedded.folder / "all.jsonl"
    [written] = farm("records", "export", "--output", file).expect(0)
    assert written["records"] == len(lines)
    assert embedded("records", "import", file).expect(0) == [{"added": len(lines), "skipped": 0}]
    assert embedded.plain("records", "export").stdout == file.read_text()
    embedded("best", MATMUL, "--export", "moved").expect(0)
    assert object_in(embedded, "moved") == object_in(farm, "tuned")

    file.write_bytes(b"\xef\xbb\xbf" + "\r\n\r\n".join(lines).encode())
    with file.open() as stdin:
        again = Outcome.of(embedded.start("records", "import", "-", "--json", stdin=stdin))
    assert again.expect(0) == [{"added": 0, "skipped": len(lines)}]


def test_output_goes_through_a_link(farm, lines):
    real = farm.write("real.jsonl", "old\n" * 100_000)
    (farm.folder / "link.jsonl").symlink_to(real)
    farm("records", "export", "--output", "link.jsonl").expect(0)
    assert real.read_text().splitlines()[: len(lines)] == lines
    assert "old\n" not in real.read_text()


def test_a_bad_line_is_named_and_nothing_is_imported(empty_farm, lines):
    record = json.loads(lines[1])
    for bad, cause in [
        (lines[1][:-20], "not a record"),
        ("{}", "no version"),
        (json.dumps({**record, "version": 2, "novelty": 1}), "version 2"),
        (json.dumps({**record, "time": 1}), "not a record"),
        (json.dumps({**record, "time_s": -1}), "-1"),
    ]:
        empty_farm.write("bad.jsonl", f"{lines[0]}\n\n{bad}\n{lines[2]}\n")
        outcome = empty_farm("records", "import", "bad.jsonl")
        assert outcome.expect(2) == []
        assert "bad.jsonl:3: " in outcome.stderr
        assert cause in outcome.stderr
    assert empty_farm("records", "export").expect(0) == []
