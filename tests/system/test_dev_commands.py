"""The manual's `./dev` commands, which run in the checkout itself.

The long ones run in small forms, which show that each still reaches its end, and say nothing of its
figures. Of a benchmark with several parts, only one runs.
"""

import json
import os
import re
import subprocess
import sys

import pytest

from tests.docs.reader import SUITES, without_comment
from tests.harness import ROOT
from tests.harness.manual import block_with, blocks_of, commands_of, prose_of

PAGES = ("README.md", "CONTRIBUTING.md", "docs/development.md")
THIS_FILE = "tests/system/test_dev_commands.py"
HAS_A_SMALL_FORM = re.compile(r"\./dev (bench|campaign|faults|format|fuzz|package)\b")

SMALL_FLAGS = {
    "compare": "--runs 1",
    "hexagon": "matmul",
    "idle": "--seconds 1",
    "kernels": "--turns 1",
    "soak": "--candidates 340",
    "tune": "vendors --workload matmul:m=64,n=64,k=64 --time 2s --threads 1",
}
# These have no flag for their size, so their constants are changed.
SMALL_SETTINGS = {
    "peers": ("BATCH_SIZES = {1: 41}; bench.WORKLOADS = bench.WORKLOADS[:1]", ""),
    "scale": ("WORKERS = 10; bench.QUEUES = (4000, 8000); bench.RESULTS_A_ROUND = 2000", ""),
    "tvm": ("CANDIDATES = 4", "defaults --plot reruns.svg"),
}


def run(*command, folder=ROOT):
    env = os.environ | {"KDYNO_NO_BUILD": "1", "PYTHONPATH": f"{ROOT}:{os.environ['PYTHONPATH']}"}
    return subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)


def succeed(command, folder=ROOT):
    """Unlike `run`, it lets the command build what it needs. Returns all that was printed."""
    finished = subprocess.run(["bash", "-c", command], cwd=folder, capture_output=True, text=True)
    assert finished.returncode == 0, finished.stdout + finished.stderr
    return finished.stdout + finished.stderr


def other_commands():
    """Those of the blocks that name this file, unless they are suites or have a small form."""
    blocks = [block for page in PAGES if (ROOT / page).exists() for block in blocks_of(page)]
    script = "".join(block.text for block in blocks if block.run_by == THIS_FILE)
    commands = dict.fromkeys(map(without_comment, commands_of(script)))
    return [one for one in commands if one not in SUITES and not HAS_A_SMALL_FORM.match(one)]


def assert_reported(finished, figures):
    # A missed target is status 1, as is an exception, but only the former saves its figures.
    assert finished.returncode in (0, 1), finished.stderr
    assert figures.exists(), finished.stderr
    assert len(json.loads(figures.read_text())["figures"]) > 1


def test_every_benchmark_of_the_page_has_a_small_form():
    named = set(re.findall(r"\./dev bench (\w+)", prose_of("docs/benchmarks.md")))
    assert named == {*SMALL_FLAGS, *SMALL_SETTINGS}


@pytest.mark.parametrize("name", SMALL_FLAGS)
def test_a_benchmark_with_small_flags(name, tmp_path):
    figures = tmp_path / "figures.json"
    assert_reported(
        run("./dev", "bench", name, *SMALL_FLAGS[name].split(), "--json", figures), figures
    )


@pytest.mark.parametrize("name", SMALL_SETTINGS)
def test_a_benchmark_with_small_settings(name, tmp_path):
    settings, flags = SMALL_SETTINGS[name]
    script = f"import tests.benchmarks.{name} as bench; bench.{settings}; exit(bench.main())"
    figures = tmp_path / "figures.json"
    command = [sys.executable, "-c", script, *flags.split(), "--json", figures]
    assert_reported(run(*command, folder=tmp_path), figures)


@pytest.mark.parametrize(
    ("command", "ending"),
    [
        ("campaign 50", "PASSED"),
        ("faults 1", "PASSED"),
        ("fuzz notation 1", "fuzz passed"),
    ],
)
def test_a_campaign(command, ending):
    assert ending in succeed(f"./dev {command}")


def test_format(tmp_path):
    files = "git ls-files -z --cached --others --exclude-standard"
    succeed(f"{files} | tar -c --null --ignore-failed-read -T - | tar -x -C {tmp_path}")
    (tmp_path / "a.cc").write_text("int  a ;\n")
    (tmp_path / "a.py").write_text("a=1\n")
    succeed("git init --quiet && ./dev format", tmp_path)
    assert (tmp_path / "a.cc").read_text() == "int a;\n"
    assert (tmp_path / "a.py").read_text() == "a = 1\n"


def test_the_other_commands_as_they_are_written():
    commands = other_commands()
    assert commands
    for command in commands:
        succeed(command)


def test_preparing_the_run_on_a_gpu(tmp_path):
    package, artifacts = commands_of(block_with("docs/cuda.md", "tests.gpu.tvm_artifacts"))
    for command, flags in (
        (package, f"--output {tmp_path} --level 0 --limit 200"),
        (artifacts, f"--output {tmp_path}/tvm"),
    ):
        finished = run("bash", "-c", f"{without_comment(command)} {flags}")
        assert finished.returncode == 0, finished.stderr
    assert list(tmp_path.glob("kdyno-*-x86_64.tar.xz"))
    assert json.loads((tmp_path / "tvm/index.json").read_text())["arch"] == "sm_90"
