"""Each of the campaign's faults, once."""

import json
import shutil
import subprocess
import sys

import pytest

from tests.faults import campaign
from tests.harness import ROOT


def has_namespaces():
    tools = all(
        shutil.which(name, path="/usr/bin:/usr/sbin:/bin:/sbin")
        for name in ("ip", "tc", "nsenter", "unshare")
    )
    return tools and subprocess.run([*campaign.UNSHARE, "true"]).returncode == 0


@pytest.mark.skipif(not has_namespaces(), reason="it needs iproute2, and namespaces without root")
def test_no_fault_loses_a_future_or_blames_a_candidate():
    command = [sys.executable, "-m", "tests.faults.campaign", str(len(campaign.KINDS)), "--long=0"]
    summary = json.loads(subprocess.check_output(command, cwd=ROOT))
    assert summary["faults"] == dict.fromkeys(campaign.KINDS, 1)
    assert summary["futures"].keys() >= {"ok", "wrong_result", "crash", "worker_lost"}
