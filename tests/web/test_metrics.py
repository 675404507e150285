"""That each metric says what happened. tests/system/test_prometheus.py has a real scraper."""

import re

import pytest

from tests.harness import ROOT, Farm, wait_until
from tests.harness.api import LABELS, Api, made_up_batch, results_for
from tests.harness.kernels import DOUBLES, VECTORS
from tests.web.site import WEB, get, metrics, next_group

QUEUED = 'kdyno_queued_inputs{target="llvm"}'
RUNNING = 'kdyno_running_inputs{target="llvm"}'


@pytest.fixture
def farm(tmp_path):
    with Farm(tmp_path, *WEB) as farm:
        yield farm


def await_metrics(farm, expected):
    wait_until(lambda: metrics(farm).items() >= expected.items(), expected)


def workers(state):
    return f'kdyno_workers{{state="{state}",target="llvm"}}'


def test_the_manual_lists_every_metric(farm):
    served = re.findall(r"^# TYPE (\w+)", get(farm, "/metrics").text, re.M)
    listed = re.findall(r"^\| `(kdyno_\w+)`", (ROOT / "docs/monitoring.md").read_text(), re.M)
    assert sorted(served) == sorted(listed)


def test_the_queue_is_counted_by_target_in_a_fixed_set_of_series(farm):
    before = metrics(farm)
    assert [series.split("{")[0] for series, value in before.items() if value] == [
        "kdyno_build_info"
    ]
    targets = {
        "llvm": 1,
        "llvm -mcpu=znver4": 2,
        "llvm -mtriple=aarch64-linux-gnu": 4,
        "llvm -mcpu=cortex-a76": 32,
        "cuda -arch=sm_90": 8,
        '{"kind": "cuda", "arch": "sm_80", "model": "mine"}': 16,
    }
    with Api(farm) as api:
        for target, count in targets.items():
            api.Run(**made_up_batch(count, placement={"target": target, "labels": LABELS}))
    after = metrics(farm)
    assert after.keys() == before.keys()
    expected = {"llvm": 3, "llvm-aarch64": 36, "cuda": 24, "hexagon": 0}
    assert {name: after[f'kdyno_queued_inputs{{target="{name}"}}'] for name in expected} == expected
    farm.coordinator.stop()
    farm.start_coordinator()
    assert metrics(farm) == after


def test_inputs_are_followed_through_a_lost_worker_to_their_results(farm):
    with Api(farm) as api:
        api.Run(**made_up_batch(3, timing={"together": True}))
        lost = api.join(slots=2)
        group = next_group(lost)
        await_metrics(farm, {QUEUED: 3, workers("idle"): 1, 'kdyno_slots{target="llvm"}': 2})
        lost.say(started={"group_id": group.id})
        busy = {workers("busy"): 1, 'kdyno_busy_slots{target="llvm"}': 1}
        await_metrics(farm, {QUEUED: 0, RUNNING: 3, "kdyno_wait_seconds_count": 3, **busy})
        assert metrics(farm)["kdyno_wait_seconds_sum"] > 0
        lost.cancel()
        losses = {"kdyno_lost_groups_total": 1, "kdyno_requeued_inputs_total": 3}
        await_metrics(farm, {QUEUED: 3, RUNNING: 0, workers("busy"): 0, **losses})

        worker = api.join(name="second")
        finished = results_for(next_group(worker), device_seconds=0.5)
        finished["results"][1:] = [{"status": "STATUS_CRASH"}, {"status": 99}]
        worker.say(finished=finished)
        api.Run(inputs=[{"kernel": {"build": {"error": "it does not compile"}}}])
        statuses = ("ok", "crash", "unspecified", "build_error")
        results = {f'kdyno_results_total{{status="{status}"}}': 1 for status in statuses}
        used = {'kdyno_device_seconds_total{target="llvm"}': 0.5}
        await_metrics(farm, {QUEUED: 0, RUNNING: 0, **results, **used, **losses})

        worker.say(standing={"paused": "its probe is wrong"})
        await_metrics(farm, {workers("paused"): 1})
        worker.say(standing={"paused": "drained"})
        await_metrics(farm, {workers("paused"): 0, workers("drained"): 1})


@pytest.mark.parametrize("command", ["run", "tune"])
def test_work_that_waits_for_the_first_worker_shows_as_queued(farm, command):
    what = (
        [farm.write("doubles.c", DOUBLES), *VECTORS] if command == "run" else ["softmax:m=2,n=16"]
    )
    client = farm.start(command, *what, "--queue-timeout", "600s")
    await_metrics(farm, {QUEUED: 1, 'kdyno_tuning_jobs{state="waiting"}': int(command == "tune")})
    assert metrics(farm)['kdyno_queued_inputs{target="cuda"}'] == 0
    client.stop()
    await_metrics(farm, {QUEUED: 0})
