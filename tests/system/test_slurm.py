"""Workers from deploy/slurm, on a real Slurm. It needs two cores."""

import os
import re
import subprocess
from pathlib import Path

import psutil
import pytest

from tests.cuda.simulated import LAUNCH, TWICE, tensors, use_double
from tests.faults.gate import Gate
from tests.harness import PROGRAMS, ROOT, Lab, Outcome, statuses, wait_until
from tests.harness.manual import block_with
from tests.system.network import own_network
from tests.system.slurm import GPUS, NODE, Slurm

SCRIPT = ROOT / "deploy/slurm/workers.sbatch"
SWEEP = 40


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with own_network("127.0.0.2"), Slurm(tmp_path_factory.mktemp("slurm")) as slurm:
        yield slurm


@pytest.fixture
def slurm(cluster):
    yield cluster
    cluster.cancel_all()


class Site(Lab):
    """A farm, and a login node with the files that docs/deploy.md names."""

    def __init__(self, folder, slurm):
        super().__init__(folder, "--queue-timeout", "1h")
        self.slurm = slurm
        self.write("worker.token", self.worker_token)
        self.write("ca.crt", Path(self.ca).read_text())
        (self.folder / "deploy").symlink_to(ROOT / "deploy")

    def submit(self, script):
        """Runs a shell script that calls sbatch, and returns the id of the array."""
        own = {"PATH": f"{PROGRAMS}:{os.environ['PATH']}", "TMPDIR": str(self.folder)}
        env = self.env | self.slurm.variables | own
        setup = block_with("docs/deploy.md", "KDYNO_WORKER_TOKEN_FILE=")
        script = setup.replace("farm.example.org:50051", self.address) + script
        printed = subprocess.check_output(["bash", "-ec", script], cwd=self.folder, env=env)
        return re.fullmatch(r"Submitted batch job (\d+)\n", printed.decode())[1]

    def submit_from_the_docs(self, words):
        (line,) = (x for x in block_with("docs/deploy.md", words).splitlines() if words in x)
        return self.submit(line)

    def await_workers(self, count):
        """Their rows, by task."""
        wait_until(lambda: len(self.worker_names()) == count, f"{count} workers")
        return {task_of(row["name"]): row for row in self("workers").expect(0)}

    def log_of(self, task):
        return (self.folder / f"kdyno-worker-{task}.log").read_text()


@pytest.fixture
def site(tmp_path, slurm):
    with Site(tmp_path, slurm) as site:
        yield site


def task_of(worker):
    return re.match(rf"{NODE}-(\d+_\d+)", worker)[1]


def worker_of(slurm, task):
    listing = slurm("scontrol", "listpids", slurm.describe(task)["JobId"])
    return psutil.Process(int(re.search(r"^(\d+) +\d+ +batch +0 ", listing, re.M)[1]))


def test_each_task_measures_on_a_core_of_its_own_and_scancel_loses_nothing(site, slurm):
    first = site.submit(f"sbatch --array=0-1 {SCRIPT}")
    workers = site.await_workers(2)
    assert [(row["slots"], row["target"]["num-cores"]) for row in workers.values()] == [(1, 1)] * 2
    allocated = {task: set(worker_of(slurm, task).cpu_affinity()) for task in workers}
    assert set.isdisjoint(*allocated.values())

    gate = Gate(site)
    run = site.start("run", *gate.sweep(SWEEP), "--json")
    gate.await_sandbox(*(worker_of(slurm, task).pid for task in workers))
    run.await_condition(lambda: site("jobs").rows[0]["ok"], "the first results")
    slurm("scancel", first)
    assert [slurm.await_end(task)[0] for task in workers] == ["CANCELLED"] * 2
    site.await_workers(0)
    (midway,) = site("jobs").expect(0)
    assert midway["queued"] > 0
    assert (midway["ok"] + midway["queued"], midway["failed"]) == (SWEEP, 0)

    gate.open()
    site.submit(f"sbatch --array=0 {SCRIPT}")
    rows = Outcome.of(run).expect(0)
    assert [(row["status"], row["checked"]) for row in rows] == [("ok", True)] * SWEEP
    early = [row for row in rows if task_of(row["worker"]) in workers]
    assert len(early) == midway["ok"]
    for row in early:
        assert set(row["method"]["cpus"]) <= allocated[task_of(row["worker"])]


def test_a_task_takes_all_of_its_cores(site):
    job = site.submit_from_the_docs("--cpus-per-task=2")
    wait_until(lambda: f"{NODE}-{job}_0" in site.worker_names(), "the first task")
    row = site("workers").rows[0]
    assert (row["slots"], row["target"]["num-cores"]) == (2, 2)
    assert "not bound" not in site.log_of(f"{job}_0")


def test_a_worker_drains_before_the_time_limit(site, slurm):
    task = site.submit(f"sbatch --array=0 {SCRIPT}") + "_0"
    site.await_workers(1)
    gate = Gate(site)
    run = site.start("run", *gate.sweep(), "--json")
    gate.await_sandbox(worker_of(slurm, task).pid)
    # Slurm sends the script's signal at its next look, which comes every 30 s.
    slurm("scontrol", "update", f"JobId={task}", "TimeLimit=2")
    wait_until(lambda: site("workers").rows[0]["paused"] == "drained", "the drain")
    gate.open()
    assert slurm.await_end(task) == ("COMPLETED", "0:0")
    (row,) = Outcome.of(run).expect(0)
    assert (row["status"], task_of(row["worker"])) == ("ok", task)


def test_each_task_takes_the_gpu_that_slurm_gave_it(site, slurm):
    use_double(site, sources=[TWICE], gpus=GPUS)
    site.submit_from_the_docs("--gres=gpu:1")
    for task, row in site.await_workers(GPUS).items():
        index = re.search(r"IDX:(\d)", slurm.describe(task)["GRES"])[1]
        assert row["device_model"] == f"Driver double {index} (sm_90)"
    assert statuses(site("run", TWICE, "--entry", "twice", *LAUNCH, *tensors()).expect(0)) == ["ok"]


def test_a_device_and_flags_reach_the_worker(site):
    job = site.submit_from_the_docs("sbatch hexagon-sim")
    row = site.await_workers(1)[f"{job}_0"]
    assert (row["target"]["kind"], row["labels"]) == ("hexagon", {"site": "lab"})


@pytest.mark.parametrize(
    ("command", "complaint"),
    [
        (f"sbatch --array=0 {SCRIPT} cuda", "give sbatch --gres=gpu:1"),
        (f"KDYNO_COORDINATOR= sbatch --array=0 {SCRIPT}", "export KDYNO_COORDINATOR"),
        (f"KDYNO_WORKER_TOKEN_FILE= sbatch --array=0 {SCRIPT}", "export KDYNO_WORKER_TOKEN_FILE"),
    ],
    ids=["no GPU", "no coordinator", "only a user's token"],
)
def test_a_task_says_what_it_lacks(site, slurm, command, complaint):
    task = site.submit(command) + "_0"
    assert slurm.await_end(task) == ("FAILED", "2:0")
    assert complaint in site.log_of(task)
