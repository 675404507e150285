"""A command whose workers are all paused says why it waits."""

import pytest

from tests.harness import Outcome

WORKLOAD = "matmul:m=8,n=8,k=8"


@pytest.mark.parametrize("command", [("run", "--op", WORKLOAD), ("tune", WORKLOAD, "--trials", 1)])
def test_it_says_so_once_and_goes_on_after_a_resume(empty_farm, command):
    empty_farm.start_worker("--label", "rack=b", name="other")
    empty_farm.start_worker("--label", "rack=a", name="wanted")
    empty_farm("drain", "wanted").expect(0)
    waiting = empty_farm.start(*command, "--label", "rack=a", "--json")
    notice = "every matching worker is paused (wanted: drained)"
    waiting.await_condition(lambda: notice in waiting.errors(), "the notice")
    empty_farm("resume", "wanted").expect(0)
    outcome = Outcome.of(waiting)
    assert outcome.expect(0)[0]["time_s"] > 0
    assert outcome.stderr.count(notice) == 1
