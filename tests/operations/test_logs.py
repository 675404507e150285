"""`--log-format json`, against the events that docs/monitoring.md lists."""

import json
import re
from datetime import datetime

from tests.harness import ROOT, Lab, wait_until

JSON = ("--log-format", "json")
COMMON = {"time", "level", "program", "event", "message"}


def listed(whose):
    """The levels and the fields of each event of a program's."""
    page = (ROOT / "docs/monitoring.md").read_text()
    events = {}
    for rows in re.findall(
        rf"^\| (?:the {whose}|either)'s event .*\n.*\n((?:\|.*\n)+)", page, re.M
    ):
        for row in rows.splitlines():
            names, levels, fields = (re.findall(r"\w+", cell) for cell in row.split("|")[1:4])
            events |= dict.fromkeys(names, (levels, set(fields)))
    return events


def events_of(process, whose):
    records = [json.loads(line) for line in process.errors().splitlines()]
    for record in records:
        levels, fields = listed(whose)[record["event"]]
        assert record["level"] in levels, record
        assert record.keys() == COMMON | fields, record
        assert datetime.fromisoformat(record["time"]).tzname() == "UTC"
    return [record["event"] for record in records if record["event"] != "message"]


def test_both_programs_log_as_the_manual_says(tmp_path):
    with Lab(tmp_path, *JSON, "--web", "127.0.0.1:0") as lab:
        worker = lab.start_worker(*JSON, name='a "name"\non two lines')
        token = lab.grant("ada")
        lab("tune", "softmax:m=2,n=16", "--trials", "2", KDYNO_TOKEN=token).expect(0)
        wait_until(lambda: "tuning_finished" in lab.coordinator.errors(), "the job's end")
        lab("access", "revoke", "ada").expect(0)
        lab("drain", worker.name).expect(0)
        wait_until(lambda: '"paused"' in worker.errors(), "the worker's pause")
        worker.stop()
        wait_until(lambda: not lab.worker_names(), "the worker to leave")
        lab.coordinator.stop()
        assert events_of(lab.coordinator, "coordinator") == [
            "listening",
            "worker_joined",
            "token_granted",
            "tuning_started",
            "tuning_finished",
            "token_revoked",
            "worker_paused",
            "worker_left",
            "stopping",
        ]
        assert {"connected", "paused"} <= set(events_of(worker, "worker"))
        assert token not in lab.coordinator.errors()


def test_a_failure_to_start_is_an_event_too(embedded):
    serve = embedded.start("serve", *JSON, "--listen", "127.0.0.1:0", "--tls", "missing")
    assert serve.wait() == 2
    assert events_of(serve, "coordinator") == ["failed"]


def test_the_manual_lists_the_events_of_the_sources():
    for whose, folder in [("coordinator", "server"), ("worker", "worker")]:
        paths = [*(ROOT / folder).rglob("*.[ch]*"), ROOT / "core/base/logging.cc"]
        code = "".join(path.read_text() for path in paths if not path.stem.endswith("_test"))
        logged = set(re.findall(r'LogLevel::k\w+,\s+"(\w+)"', code))
        assert logged | {"message"} == listed(whose).keys()
