"""Backups, damage, and other releases' folders and workers."""

import contextlib
import json
import shutil
import sqlite3
from pathlib import Path

import pytest

import kdyno
from tests.harness import Cli, Farm, statuses, wait_until
from tests.harness.api import Api, made_up_batch, refusal, results_for
from tests.harness.kernels import DOUBLES, VECTORS

VERSION_1 = Path(__file__).parent / "version_1"


def sql(path, script):
    with contextlib.closing(sqlite3.connect(path)) as database:
        database.executescript(script)


def layout(path):
    """Its columns, keys, indexes and triggers, however they came to be."""
    with contextlib.closing(sqlite3.connect(path)) as database:
        found = {}
        for kind, name, text in database.execute(
            "SELECT type, name, sql FROM sqlite_schema"
        ).fetchall():
            pragmas = {"table": ("table_xinfo", "foreign_key_list"), "index": ("index_xinfo",)}
            found[name] = [
                database.execute(f"PRAGMA {one}({name})").fetchall()
                for one in pragmas.get(kind, ())
            ] or text
        return found


def test_a_live_backup_restores_results_queue_records_and_access(lab):
    token = {"KDYNO_TOKEN": lab.grant("user")}
    worker = lab.start_worker()
    run = ("run", lab.write("doubles.c", DOUBLES), *VECTORS)
    done = lab(*run, **token).expect(0)
    best = lab("tune", "softmax:m=2,n=16", "--trials", "2", **token).expect(0)[-1]
    lab("drain", worker.name).expect(0)
    (queued,) = lab(*run, "-D", "OTHER=1", "--detach", **token).expect(0)
    backup = ("backup", "copy of today", "--data", lab.coordinator_data)
    lab(*backup).expect(0)
    assert "exists" in lab(*backup).stderr

    lab.coordinator.kill()
    worker.stop()
    shutil.rmtree(lab.coordinator_data)
    (lab.folder / "copy of today").rename(lab.coordinator_data)
    lab.start_coordinator()
    lab.start_worker()
    assert lab("wait", done[0]["id"], **token).expect(0) == done
    assert statuses(lab("wait", queued["id"], **token).expect(0)) == ["ok"]
    assert lab("best", "softmax:m=2,n=16", **token).expect(0)[0]["time_s"] == best["time_s"]


def test_version_1_migrates_whole(tmp_path):
    expected = json.loads((VERSION_1 / "expected.json").read_text())
    with Farm(tmp_path / "new") as new, Farm(tmp_path / "old") as old:
        old.coordinator.stop()
        shutil.rmtree(old.coordinator_data)
        old.coordinator_data.mkdir()
        for dump in VERSION_1.glob("*.sql"):
            sql(old.coordinator_data / f"{dump.stem}.db", dump.read_text())
        old.start_coordinator()
        for path in new.coordinator_data.glob("*.db"):
            assert layout(old.coordinator_data / path.name) == layout(path), path.name
        assert old("records", "export").expect(0) == expected["records"]
        with Api(old) as api:
            assert [one.id for one in api.ListTunings().tunings] == [expected["tuning"]]
            stream = api.join()
            next(stream)
            group = next(stream).group
            assert not api.FindMissing(digests=[group.inputs[0].kernel.artifact]).digests
            stream.say(finished=results_for(group))
            rows = old("wait", expected["batch"]).expect(1)
        assert statuses(rows) == ["cancelled", "ok"]


@pytest.mark.parametrize("newer", ["access", "artifacts", "jobs", "tuning"])
def test_a_newer_folder_is_refused_untouched(empty_farm, newer):
    folder = empty_farm.coordinator_data
    empty_farm.coordinator.stop()
    sql(folder / f"{newer}.db", "PRAGMA user_version = 1000")
    before = {path: path.read_bytes() for path in folder.glob("*.db")}
    with Cli(empty_farm.folder) as cli:
        for command in (("serve", "--listen", "127.0.0.1:0"), ("init",), ("backup", "copy")):
            outcome = cli(*command, "--data", folder)
            assert (outcome.code, "upgrade kdyno" in outcome.stderr) == (2, True), outcome.stderr
    assert {path: path.read_bytes() for path in folder.glob("*.db")} == before


def test_the_last_releases_worker_is_served_and_others_are_told_what_to_upgrade(empty_farm):
    with Api(empty_farm) as api:
        assert "upgrade the worker" in refusal(lambda: api.join(protocol=0)).details()
        assert "upgrade the coordinator" in refusal(lambda: api.join(protocol=3)).details()
        stream = api.join(protocol=1)
        batch = api.Run(**made_up_batch(1)).batch_id
        stream.say(finished=results_for(next(one.group for one in stream if one.HasField("group"))))
        assert statuses(empty_farm("wait", batch).expect(0)) == ["ok"]


def test_a_damaged_artifact_is_not_the_candidates_fault(empty_farm):
    farm = empty_farm
    worker = farm.start_worker()
    run = ("run", farm.write("doubles.c", DOUBLES), *VECTORS)
    farm(*run).expect(0)
    (cached,) = (farm.folder / worker.name).rglob("?" * 64)
    cached.chmod(0o600)
    cached.write_bytes(bytes(cached.stat().st_size))
    assert [row["attempts"] for row in farm(*run).expect(0)] == [2]

    cached.unlink()
    sql(farm.coordinator_data / "artifacts.db", "UPDATE chunks SET data = zeroblob(length(data))")
    other = farm.write("other.c", f"int other;\n{DOUBLES}")
    lost, unharmed = farm(*run, other).expect(1)
    assert (lost["status"], unharmed["status"]) == ("worker_lost", "ok")
    assert "was damaged: run it again" in lost["message"]
    farm(*run).expect(0)


def test_an_embedded_coordinator_collects_only_where_serve_has_never_run(empty_farm, tmp_path):
    with Api(empty_farm) as api:
        api.Cancel(ids=[api.Run(**made_up_batch(1)).batch_id])
    empty_farm.coordinator.stop()
    sql(empty_farm.coordinator_data / "jobs.db", "UPDATE batches SET end_time_us = 0")
    with Cli(tmp_path / "served") as served, Cli(tmp_path / "own") as own:
        for cli in (served, own):
            shutil.copytree(empty_farm.coordinator_data, cli.data)
        (own.data / "served").unlink()
        # Each runs while it has a client. The first would be the first to collect.
        with kdyno.connect(data=served.data) as first, kdyno.connect(data=own.data) as second:
            first.workers()
            second.workers()
            wait_until(lambda: not own("jobs").expect(0), "the old batch to go")
            assert len(served("jobs").expect(0)) == 1
    empty_farm.start_coordinator()
    wait_until(lambda: not empty_farm("jobs").expect(0), "the old batch to go")
