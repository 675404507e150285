"""deploy/systemd, set up as docs/deploy.md says. The units' commands run without systemd."""

import os
import re
import shlex
import shutil
import signal
import subprocess
from pathlib import Path
from string import Template

import pytest

from tests.harness import ROOT, Cli, Outcome, wait_until
from tests.harness.kernels import MATMUL, NAIVE, TILED
from tests.harness.manual import block_with
from tests.system.network import own_network
from tests.system.root import Root, first_process, packed_archive

UNITS = ROOT / "deploy/systemd"
# A unit's name may hold a colon, as in cuda:0, but systemd-analyze takes it for an alias.
DEVICES = ("cpu", "hexagon-sim", "cuda")


def verify(folder):
    names = ["kdyno-coordinator.service", *(f"kdyno-worker@{one}.service" for one in DEVICES)]
    command = ["systemd-analyze", "verify", *(folder / name for name in names)]
    done = subprocess.run(command, capture_output=True, text=True)
    return done.returncode, done.stdout + done.stderr


def test_systemd_analyze_finds_nothing():
    assert verify(UNITS) == (0, "")


def test_it_would_find_a_misspelt_setting(tmp_path):
    unit = shutil.copytree(UNITS, tmp_path / "units") / "kdyno-worker@.service"
    unit.write_text(unit.read_text().replace("KillMode=", "KilMode="))
    assert "KilMode" in verify(unit.parent)[1]


class Machine(Root):
    def follow(self, words, **blanks):
        """Runs the block of the docs with those words."""
        script = block_with("docs/deploy.md", words)
        for name, value in blanks.items():
            script = script.replace(f"{name}=...", f"{name}={value}")
        return self.run(script)

    def start_unit(self, name, instance=""):
        """Starts ExecStart as the unit's user, who can write only to its folders and to /tmp."""
        text = (self / f"/etc/systemd/system/{name}.service").read_text().replace("%i", instance)

        def settings(key):
            return re.findall(rf"^{key}=(.*)", text, re.M)

        assignments = [word for line in settings("Environment") for word in shlex.split(line)]
        for file in settings("EnvironmentFile"):
            if not file.startswith("-") or (self / file[1:]).exists():
                assignments += (self / file.lstrip("-")).read_text().splitlines()
        env = dict(assignment.split("=", 1) for assignment in assignments)

        (account,) = settings("User")
        user = tuple(map(int, self.run(f"id -u {account}; id -g {account}").split()))
        folders = [f"/var/lib/{one}" for one in settings("StateDirectory")]
        folders += [f"/var/cache/{one}" for one in settings("CacheDirectory")]
        for folder in folders:
            (self / folder).mkdir(parents=True, exist_ok=True)
            os.chown(self / folder, *user)
        mounts = [(self / folder, folder, "rw") for folder in [*folders, "/tmp"]]
        (command,) = settings("ExecStart")
        return self.start(shlex.split(Template(command).substitute(env)), env, user, mounts)


@pytest.fixture
def machine(tmp_path, tmp_path_factory):
    archive = packed_archive(tmp_path_factory)
    machine = Machine(tmp_path)
    machine.resolve("farm.example.org")
    machine.add(archive, archive.name)
    machine.add(
        Path(os.environ["KDYNO_TOOLCHAIN"]) / "bin/qemu-hexagon", "/usr/local/bin/qemu-hexagon"
    )
    shutil.copytree(UNITS, machine / "/deploy/systemd")
    machine.started = []
    with own_network():
        yield machine
        for process in machine.started:
            process.kill()
            process.wait()


def test_the_units_make_a_farm(machine, tmp_path):
    machine.follow("systemd-sysusers")
    printed = machine.follow("kdyno init")
    admin_token, worker_token = re.findall(r"kdyno_[\w-]+", printed)
    machine.add(machine / "/var/lib/kdyno/tls/ca.crt", "/ca.crt")
    machine.follow("worker.env", KDYNO_TOKEN=worker_token)
    (machine / "/etc/kdyno/worker-cpu.env").write_text("KDYNO_FLAGS=--label rack=a\n")

    units = [("kdyno-coordinator",), ("kdyno-worker@", "cpu"), ("kdyno-worker@", "hexagon-sim")]
    machine.started += [machine.start_unit(*unit) for unit in units]
    coordinator, *workers = machine.started
    coordinator.await_condition(lambda: "web page at https://" in coordinator.output(), "its page")
    for worker in workers:
        worker.await_condition(lambda one=worker: " as " in one.errors(), "it to join")

    with Cli(tmp_path / "client", "localhost:50051") as cli:
        cli.env.update(KDYNO_TOKEN=admin_token, KDYNO_CA=str(machine / "/ca.crt"))
        for placement in (("--label", "rack=a"), ("--target", "hexagon")):
            (row,) = cli("run", TILED, *MATMUL, "--reference", NAIVE, *placement).expect(0)
            assert (row["checked"], row["method"]["sandboxed"]) == (True, True)

        for worker in workers:
            os.kill(first_process(worker), signal.SIGTERM)
        assert [Outcome.of(worker).code for worker in workers] == [0, 0]
        wait_until(lambda: not cli("workers").rows, "the workers to leave")
    os.kill(first_process(coordinator), signal.SIGTERM)
    assert Outcome.of(coordinator).code == 0
