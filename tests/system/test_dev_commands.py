"""The long commands of docs/development.md, docs/benchmarks.md and docs/cuda.md, in small forms.

They show that each command still runs to its end, and say nothing of the figures. Where a benchmark
has several parts, its shortest runs.
"""

import json
import os
import re
import subprocess
import sys

import pytest

from tests.harness import ROOT
from tests.harness.manual import block_with, commands_of, prose_of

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
    "scale": ("WORKERS = 10; bench.QUEUES = (1000, 2000); bench.RESULTS_A_ROUND = 100", ""),
    "tvm": ("CANDIDATES = 4", "defaults --plot reruns.svg"),
}


def run(*command, folder=ROOT, **variables):
    env = os.environ | {"KDYNO_NO_BUILD": "1", "PYTHONPATH": f"{ROOT}:{os.environ['PYTHONPATH']}"}
    return subprocess.run(command, cwd=folder, env=env | variables, capture_output=True, text=True)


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
    # Unlike the others, these build what they run, unless this test was told not to.
    finished = subprocess.run(["./dev", *command.split()], cwd=ROOT, capture_output=True, text=True)
    assert finished.returncode == 0, finished.stdout + finished.stderr
    assert ending in finished.stdout + finished.stderr


def test_preparing_the_run_on_a_gpu(tmp_path):
    package, artifacts = commands_of(block_with("docs/cuda.md", "tests.gpu.tvm_artifacts"))
    for command, flags in (
        (package, f"--output {tmp_path} --level 0 --limit 200"),
        (artifacts, f"--output {tmp_path}/tvm"),
    ):
        finished = run("bash", "-c", f"{command.partition('#')[0]} {flags}")
        assert finished.returncode == 0, finished.stderr
    assert list(tmp_path.glob("kdyno-*-x86_64.tar.xz"))
    assert json.loads((tmp_path / "tvm/index.json").read_text())["arch"] == "sm_90"
