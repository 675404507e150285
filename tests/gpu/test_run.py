"""`run` itself, with no GPU and over the driver's double. Every time here is simulated."""

import json
import os
import subprocess
import sys
import tarfile

import pytest

from tests.cuda import driver_double
from tests.gpu import benchmarks, tuning, tvm_artifacts, verdicts
from tests.gpu.checks import run_check
from tests.gpu.machine import KERNELS, Machine
from tests.harness import PROGRAMS, ROOT

TWINS = ("twice", "faulty", "template", "large_shared", "stale_shared", "matmul", "chain")
HOST_CODE = ("several_launches", "other_stream", "leaks_memory")
# CUDA's runtime refuses the double, which makes up registers, takes no time for arithmetic, and is
# slow. The 6 GiB that leak take seconds too.
BEYOND_THE_DOUBLE = {*HOST_CODE, "cublas", "usage", "comparison", "large_output"}

NCU = f"""#!{sys.executable}
import json, subprocess, sys
if sys.argv[1] != "--version":
    subprocess.run(sys.argv[-4:], check=True)
    print('"ID","gpu__time_duration.sum"\\n"","ns"')
    for kernel, _ in enumerate(json.load(open(sys.argv[-1])), 1):
        print(*[f'"0","{{kernel}},000,000"'] * 12, sep="\\n")
"""

DO_BENCH = """
def do_bench(function):
    function()
    return 0.25
"""


class Run:
    def __init__(self, folder, names, *flags, archive=PROGRAMS, suite=(), **variables):
        program = [sys.executable, "-S", ROOT / "tests/gpu/run", *suite]
        command = [*program, archive, "--only", ",".join(names)]
        env = {**os.environ, "OUT": str(folder / "out"), **variables}
        done = subprocess.run([*command, *flags], env=env, capture_output=True, text=True)
        self.code, self.text = done.returncode, done.stdout + done.stderr
        if self.code != 2:
            saved = json.loads((folder / "out/summary.json").read_text())
            self.checks = {check["name"]: check for check in saved["checks"]}
            self.outcomes = {name: check["outcome"] for name, check in self.checks.items()}


@pytest.fixture(scope="module")
def double(tmp_path_factory):
    sources = [KERNELS / f"{name}.cu" for name in TWINS]
    return driver_double.environment(tmp_path_factory.mktemp("double"), sources)


def test_with_no_gpu_each_check_fails_with_the_cause(tmp_path):
    archive = tmp_path / "an archive.tar"
    with tarfile.open(archive, "w") as tar:
        tar.add(PROGRAMS, "kdyno-0/bin", filter=lambda m: None if "compiler" in m.name else m)
    run = Run(tmp_path, ["cpu_reference", "trap"], archive=archive, CUDA_VISIBLE_DEVICES="")
    assert run.code == 1
    assert run.outcomes == {"cpu_reference": "failed", "trap": "failed"}
    assert "failed: cpu_reference, trap\n    `kdyno worker` ended" in run.text
    assert "driver" in run.checks["trap"]["message"]
    assert "worker --device cuda:0" in (tmp_path / "out/log.txt").read_text()


def test_every_check_that_the_double_can_serve_passes(double, tmp_path):
    checks = [*verdicts.GOOD, *verdicts.FAULTY, *verdicts.WORKERS]
    names = [check.name for check in checks if check.name not in BEYOND_THE_DOUBLE]
    run = Run(tmp_path, names, **double)
    assert run.outcomes == dict.fromkeys(names, "passed"), run.text
    assert run.code == 0


def test_what_lacks_its_peer_or_its_artifacts_is_skipped(tmp_path):
    run = Run(tmp_path, ["do_bench", "tvm_wmma"], "--tvm", tmp_path)
    assert run.outcomes == {"tvm_wmma": "skipped", "do_bench": "skipped"}
    assert "has no triton" in run.text
    assert tvm_artifacts.COMMAND in run.text
    assert run.code == 3


def test_the_benchmarks_give_their_peers_the_same_cubins(double, tmp_path, monkeypatch):
    """The peers are stand-ins too. They launch for real, and answer with made-up times."""
    for name, text in {"ncu": NCU, "torch.py": "", "triton/testing.py": DO_BENCH}.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    (tmp_path / "ncu").chmod(0o755)
    peers = {"PATH": f"{tmp_path}:{os.environ['PATH']}", "PYTHONPATH": str(tmp_path)}
    for name, value in (double | peers).items():
        monkeypatch.setenv(name, value)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(benchmarks, "STREAMED", 4096)
    monkeypatch.setattr(benchmarks, "SWEEP_ROUNDS", (8, 16))
    with open(tmp_path / "log.txt", "w") as log:
        machine = Machine(PROGRAMS, tmp_path, log)
        accuracy, sweep = (run_check(check, machine, 120) for check in benchmarks.BENCHMARKS)
        machine.stop_farm()

    assert (accuracy.outcome, accuracy.message.count("MISSED")) == ("failed", 7), accuracy.message
    assert accuracy.figures["nsight_s"] == pytest.approx([n * 1e-3 for n in range(1, 8)])
    assert "gap between reruns" in sweep.message
    assert [one["times"] for one in sweep.figures["do_bench"]] == [[0.25e-3] * 2] * 3
    assert [len(one["times"]) for one in sweep.figures["kdyno"]] == [2] * 3


def test_tune_samples_every_op(embedded):
    ops = {op["name"] for op in embedded("ops").expect(0) if not op["intrinsic"]}
    assert {tuning.op_of(workload) for workload in tuning.SAMPLED} == ops
    for workload in (*tuning.SAMPLED, *(race[0] for race in tuning.RACES.values())):
        embedded("emit", workload, "--target", "cuda -arch=sm_90").expect(0)


def test_tune_checks_samples_and_skips_a_race_with_no_rival(double, tmp_path):
    run = Run(tmp_path, ["samples_pool1d", "softmax"], suite=["tune"], **double)
    assert run.outcomes == {"samples_pool1d": "passed", "softmax": "skipped"}, run.text
    assert "has no torch" in run.text


def build(cli, *arguments):
    flags = ("--target", "cuda -arch=sm_90", "--artifact-dir", "artifacts")
    (request,) = cli("build", *arguments, *verdicts.vectors(), *flags).expect(0)
    return [one["kernel"] for one in request["inputs"]]


def test_the_kernel_that_should_spill_does(embedded):
    (kernel,) = build(embedded, *verdicts.kernel("spills"), *verdicts.LAUNCH)
    assert int(kernel["build"]["spill_bytes"]) > 0


def test_host_code_builds(embedded):
    kernels = build(embedded, *(KERNELS / f"{name}.cu" for name in HOST_CODE))
    assert ["launch" in kernel for kernel in kernels] == [False] * len(HOST_CODE)


@pytest.mark.parametrize(
    ("names", "archive", "complaint"),
    [
        (["trapp"], PROGRAMS, "no check is named 'trapp'"),
        (["trap"], KERNELS, "does not hold kdyno"),
    ],
)
def test_a_wrong_call_says_why(names, archive, complaint, tmp_path):
    run = Run(tmp_path, names, archive=archive)
    assert run.code == 2
    assert complaint in run.text
