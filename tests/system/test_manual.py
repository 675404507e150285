"""Every page of the manual, followed from the top. tests/harness/manual.py has the rules."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.harness import PROGRAMS, ROOT
from tests.harness.manual import blocks_of, pages

PAGES = [page for page in pages() if any(block.runs_with_its_page for block in blocks_of(page))]

# A page gets its own ports and host names, and its processes end with it.
UNSHARE = "unshare --map-root-user --net --mount --pid --fork --kill-child --mount-proc".split()
SET_UP = 'ip link set lo up && mount --bind "$1" /etc/hosts && shift && "$@"'


def hosts_of(page):
    """An /etc/hosts in which every machine that the page makes up is this one."""
    names = set(re.findall(r"[\w.-]+\.example\.(?:org|com)", (ROOT / page).read_text()))
    return f"127.0.0.1 localhost {os.uname().nodename} {' '.join(names)}\n"


def environment(home):
    inherited = {name: value for name, value in os.environ.items() if "proxy" not in name.lower()}
    return inherited | {
        "HOME": str(home),
        "KDYNO_DATA": str(home / "data"),
        "KDYNO_NO_BUILD": "1",
        "PATH": f"{PROGRAMS}:{os.environ['PATH']}",
        "PYTHONPATH": f"{ROOT}:{os.environ['PYTHONPATH']}",
        "XDG_CACHE_HOME": os.environ.get("XDG_CACHE_HOME", str(Path.home() / ".cache")),
    }


@pytest.mark.parametrize("page", PAGES)
def test_the_page_can_be_followed(page, tmp_path):
    folder = tmp_path / "work"
    shutil.copytree(ROOT / "examples", folder / "examples", symlinks=True)
    for script in ("kdyno", "dev"):
        (folder / script).symlink_to(ROOT / script)
    hosts = tmp_path / "hosts"
    hosts.write_text(hosts_of(page))
    reader = [sys.executable, "-P", "-m", "tests.docs.reader", page]
    followed = subprocess.run(
        [*UNSHARE, "bash", "-c", SET_UP, "bash", hosts, *reader],
        cwd=folder,
        env=environment(tmp_path),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=1200,
    )
    if followed.returncode:
        pytest.fail(followed.stdout, pytrace=False)
