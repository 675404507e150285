"""Injects real faults into a farm that is at work, and checks what its client was told.

It runs in namespaces of its own: the workers are across a virtual cable, and the coordinator's disk
is a small one in memory. It needs `unshare`, `nsenter`, `ip` and `tc`, but not root.
"""

import argparse
import collections
import contextlib
import json
import os
import random
import shutil
import signal
import sqlite3
import subprocess
import sys
import tempfile
import time
import uuid
from pathlib import Path

import grpc
import psutil

from kdyno.v1 import result_pb2
from tests.harness import PROGRAMS, Lab, Process, wait_until
from tests.harness.api import Api, digest_of, made_up_batch, results_for
from tests.harness.clock import Clock
from tests.harness.kernels import CORES, DOUBLES, compile_c

UNSHARE = ("unshare", "--map-root-user", "--net", "--mount")
HOST = "10.77.0.1"
LEASE_S = 12
BACKLOG = 48
BATCH = 8
VECTOR = {"dtype": "f32", "shape": [64]}
SOURCES = {
    "ok": DOUBLES,
    "wrong_result": DOUBLES.replace("2 *", "3 *"),
    "crash": "void kernel(const float* x, float* y) { *(volatile int*)0 = 1; }",
}


def shell(command):
    subprocess.run(command, shell=True, check=True)


class CabledLab(Lab):
    def prepare(self):
        self.coordinator_data = self.folder / "disk/coordinator"
        self.coordinator_data.parent.mkdir()
        shell(
            f"mount -t tmpfs -o size=256m disk '{self.coordinator_data.parent}'"
            " && mount -t tmpfs run /run && ip link set lo up && ip netns add far"
            " && ip link add name near type veth peer name far netns far"
            f" && ip addr add {HOST}/24 dev near && ip link set near up"
            " && ip -n far addr add 10.77.0.2/24 dev far && ip -n far link set far up"
        )
        self.clock = Clock(self.folder)
        super().prepare("--host", HOST)

    def start_coordinator(self):
        super().start_coordinator(**self.clock.variables)

    def start_far_worker(self, number):
        command = ["nsenter", "--net=/run/netns/far", PROGRAMS / "kdyno", "worker"]
        flags = ["--cpus", CORES[number % len(CORES)], "--data", self.folder / f"worker-{number}"]
        env = self.env | {"KDYNO_TOKEN": self.worker_token}
        self._processes.append(Process([*command, *flags], self.folder, env))
        return self._processes[-1]


class Ledger:
    """What the coordinator has acknowledged, and what must come of it."""

    def __init__(self, lab, rng):
        self._lab, self._rng = lab, rng
        self._token = lab.grant("user")
        self._expected = {}
        self._results = {}
        self.libraries = {
            status: compile_c(text, lab.folder / f"{status}.so", "-shared").read_bytes()
            for status, text in SOURCES.items()
        }

    def api(self):
        return Api(self._lab, self._token)

    def input_for(self, library):
        return {
            "kernel": {"artifact": digest_of(library)},
            "arguments": [{"tensor": VECTOR | {"role": role}} for role in ("ROLE_IN", "ROLE_OUT")],
            "check": {"reference": {"artifact": digest_of(self.libraries["ok"])}},
            "timing": {"fixed": {"min_repeat_ms": 40}},
            # Shorter than many of the faults, so that a frozen worker could blame a candidate.
            "limits": {"timeout_s": 1, "queue_timeout_s": 600},
        }

    def submit(self, request, statuses):
        with self.api() as api:
            futures = api.Run(**request, request_id=uuid.uuid4().hex).futures
        self._expected |= dict(zip((one.id for one in futures), statuses, strict=True))
        return [one.id for one in futures]

    def top_up(self):
        """Keeps the workers busy. A refusal acknowledges nothing."""
        with contextlib.suppress(grpc.RpcError):
            # One audit only: late in a campaign it takes longer than a batch does.
            for _ in range(self.audit(), BACKLOG, BATCH):
                statuses = self._rng.choices(list(SOURCES), [6, 1, 1], k=BATCH)
                inputs = [self.input_for(self.libraries[status]) for status in statuses]
                artifacts = [{"data": data} for data in self.libraries.values()]
                self.submit({"inputs": inputs, "artifacts": artifacts}, statuses)

    def audit(self):
        """Every future must be known, and keep the result that it had. Counts the unfinished."""
        with self.api() as api:
            try:
                futures = api.Poll(ids=self._expected).futures
            except grpc.RpcError as error:
                if error.code() == grpc.StatusCode.NOT_FOUND:
                    raise AssertionError("an acknowledged future was lost") from error
                raise
        for future in futures:
            if future.HasField("result") or future.id in self._results:
                assert self._results.setdefault(future.id, future.result) == future.result, future
        return len(self._expected) - len(self._results)

    def conclude(self):
        """Returns how many futures have each status."""
        with self.api() as api:
            sent = [one.id for some in api.Watch(ids=self._expected) for one in some.futures]
        assert sorted(sent) == sorted(self._expected)
        assert self.audit() == 0
        counts = collections.Counter()
        for future, result in self._results.items():
            status = result_pb2.Status.Name(result.status).removeprefix("STATUS_").lower()
            # After five losses the farm gives up, in its own name.
            gave_up = status == "worker_lost" and result.attempts >= 5
            assert gave_up or status == self._expected[future], (self._expected[future], result)
            counts["lost five times" if gave_up else status] += 1
        return counts


class Faults:
    """Each public method injects one, and lets the farm recover."""

    def __init__(self, lab, ledger, rng, long_share):
        self._lab, self._ledger, self._rng, self._long_share = lab, ledger, rng, long_share
        self._workers = [lab.start_far_worker(number) for number in range(2)]

    def kill_worker(self):
        number = self._rng.randrange(2)
        self._workers[number].kill()
        self._workers[number].wait()
        self._workers[number] = self._lab.start_far_worker(number)

    def kill_coordinator(self):
        self._lab.coordinator.kill()
        self._lab.coordinator.wait()
        self._lab.start_coordinator()

    def stop_worker(self):
        worker = psutil.Process(self._rng.choice(self._workers).pid)
        self._freeze([worker, *worker.children(recursive=True)])

    def stop_coordinator(self):
        self._freeze([psutil.Process(self._lab.coordinator.pid)])

    def partition(self):
        shell("ip -n far link set far down")
        self._last()
        shell("ip -n far link set far up")

    def delay(self):
        # Packets queue up behind a trickle.
        shell("tc qdisc add dev near root tbf rate 16kbit burst 2k latency 5s")
        self._last()
        shell("tc qdisc del dev near root")

    def full_disk(self):
        ballast = self._lab.coordinator_data.parent / "ballast"
        # Its log would otherwise have room for a while.
        self._sql("jobs", "PRAGMA wal_checkpoint(TRUNCATE)")
        with contextlib.suppress(OSError), ballast.open("wb", buffering=0) as file:
            while file.write(bytes(1 << 20)):
                pass
        time.sleep(1)
        self._ledger.top_up()
        ballast.unlink()

    def damage_cached_artifact(self):
        for path in self._lab.folder.glob(f"worker-{self._rng.randrange(2)}/**/{'?' * 64}"):
            with contextlib.suppress(FileNotFoundError), path.open("r+b") as file:
                file.write(bytes(1 << 13))

    def damage_stored_artifact(self):
        library = self._ledger.libraries["ok"] + self._rng.randbytes(8)
        digest = digest_of(library)
        with self._ledger.api() as api:
            api.Upload({"chunk": {"digest": digest, "data": library, "last": True}})
        row = f"SELECT serial FROM artifacts WHERE digest = '{digest}'"
        self._sql("artifacts", f"UPDATE chunks SET data = zeroblob(9) WHERE artifact = ({row})")
        self._ledger.submit({"inputs": [self._ledger.input_for(library)]}, ["worker_lost"])

    def damage_database(self):
        lab, backup = self._lab, self._lab.folder / "backup"
        lab.coordinator.kill()
        lab.coordinator.wait()
        lab("backup", backup, "--data", lab.coordinator_data).expect(0)
        name = self._rng.choice(["jobs", "artifacts", "tuning", "access"])
        self._sql(name, "PRAGMA wal_checkpoint(TRUNCATE)")
        with (lab.coordinator_data / f"{name}.db").open("r+b") as file:
            file.write(b"\xff" * 100)
        refused = lab("serve", "--listen", lab.address, "--data", lab.coordinator_data)
        assert refused.code == 2, refused.stderr
        assert "restore it from a backup" in refused.stderr
        shutil.rmtree(lab.coordinator_data)
        shutil.move(backup, lab.coordinator_data)
        lab.start_coordinator()

    def jump_clock(self):
        self._lab.clock.set(
            ahead_s=self._rng.choice([-1, 0, 1]) * self._rng.choice([90, 40_000_000])
        )

    def duplicate_result(self):
        self._ledger.submit(made_up_batch(1), ["ok"])
        with Api(self._lab, self._lab.worker_token) as api:
            # It matches every real input's target too, and so must have no room for one.
            stream = api.join(memory_bytes=0)
            group = next(one.group for one in stream if one.HasField("group"))
            stream.say(finished=results_for(group))
            stream.say(finished={"group_id": group.id, "results": [{"status": "STATUS_CRASH"}]})
            stream.say(heartbeat={})
            next(one for one in stream if one.HasField("heartbeat"))
            stream.cancel()

    def _last(self):
        is_long = self._rng.random() < self._long_share
        time.sleep(LEASE_S + 2 if is_long else self._rng.uniform(0.3, 2))

    def _freeze(self, processes):
        for number in (signal.SIGSTOP, signal.SIGCONT):
            for process in processes:
                with contextlib.suppress(psutil.NoSuchProcess):
                    process.send_signal(number)
            if number == signal.SIGSTOP:
                self._last()

    def _sql(self, name, statement):
        path = self._lab.coordinator_data / f"{name}.db"
        with contextlib.closing(sqlite3.connect(path, isolation_level=None)) as database:
            database.execute(statement)


KINDS = [name for name in vars(Faults) if not name.startswith("_")]


def run(count, seed, long_share, folder):
    rng = random.Random(seed)
    with CabledLab(folder, address=f"{HOST}:0") as lab:
        ledger = Ledger(lab, rng)
        faults = Faults(lab, ledger, rng, long_share)
        kinds = [kind for _ in range(count) for kind in rng.sample(KINDS, len(KINDS))][:count]
        for number, kind in enumerate(kinds, 1):
            wait_until(lab.worker_names, "a worker")
            ledger.top_up()
            time.sleep(rng.uniform(0, 0.5))
            print(f"{number}: {kind}", file=sys.stderr, flush=True)
            getattr(faults, kind)()
        summary = {"faults": collections.Counter(kinds), "futures": ledger.conclude()}
    shell(f"umount '{lab.coordinator_data.parent}'")
    return summary


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("faults", type=int, nargs="?", default=200)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--long", type=float, default=0.15, help="the share that outlast a lease")
    parser.add_argument("--inside", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.inside:
        print(json.dumps(run(options.faults, options.seed, options.long, options.inside)))
        return 0
    env = os.environ | {"PATH": os.environ["PATH"] + ":/usr/sbin:/sbin"}
    with tempfile.TemporaryDirectory() as folder:
        again = [sys.executable, "-m", "tests.faults.campaign", *sys.argv[1:], "--inside", folder]
        return subprocess.run([*UNSHARE, *again], env=env).returncode


if __name__ == "__main__":
    sys.exit(main())
