"""One coordinator, with TLS, tokens and fsync, under a large farm and under rival users.

The thousand workers are made up: each answers its groups at once, over a connection of its own,
from this process. The users share one real worker.
"""

import asyncio
import contextlib
import resource
import statistics
import sys
import tempfile
import time

import grpc
import psutil
from google.protobuf import json_format

from kdyno.v1 import runner_pb2, worker_pb2, worker_pb2_grpc
from tests.benchmarks._report import Report, argument_parser
from tests.harness import ROOT, Lab, statuses
from tests.harness.api import MADE_UP_WORKER, Api, made_up_batch, open_channel, results_for
from tests.harness.kernels import CORES, MATMUL, NAIVE, TILED, compile_c

WORKERS = 1000
QUEUES = (100_000, 1_000_000)
BATCH = 1000
# Each input takes this long by its own account, so that a group has 12.
INPUT_S = 0.1
ROUNDS = 5
RESULTS_A_ROUND = 24_000


class Crowd:
    """Made-up workers, which hold their groups except during `work`."""

    def __init__(self, lab):
        self._lab = lab
        self._wanted = 0
        self._open = asyncio.Event()
        self._done = asyncio.Event()
        self._tasks = []

    async def join(self):
        for _ in range(WORKERS):
            channel = open_channel(grpc.aio, self._lab.address, self._lab.ca)
            metadata = [("authorization", f"Bearer {self._lab.worker_token}")]
            outbox = asyncio.Queue()
            outbox.put_nowait(
                worker_pb2.WorkRequest(hello={"protocol": 2, "worker": MADE_UP_WORKER})
            )
            call = worker_pb2_grpc.WorkerServiceStub(channel).Work(
                self._drain(outbox), metadata=metadata
            )
            await call.read()
            groups = asyncio.Queue()
            jobs = (self._read(call, groups), self._beat(outbox), self._answer(groups, outbox))
            self._tasks += map(asyncio.create_task, jobs)

    async def work(self, results):
        """Returns once that many are sent."""
        self._wanted = results
        self._done.clear()
        self._open.set()
        await self._done.wait()

    def leave(self):
        for task in self._tasks:
            task.cancel()

    @staticmethod
    async def _drain(outbox):
        while True:
            yield await outbox.get()

    @staticmethod
    async def _read(call, groups):
        while (message := await call.read()) is not grpc.aio.EOF:
            if message.HasField("group"):
                groups.put_nowait(message.group)

    @staticmethod
    async def _beat(outbox):
        while True:
            await asyncio.sleep(2)
            outbox.put_nowait(worker_pb2.WorkRequest(heartbeat={}))

    async def _answer(self, groups, outbox):
        while True:
            group = await groups.get()
            outbox.put_nowait(worker_pb2.WorkRequest(started={"group_id": group.id}))
            while not self._open.is_set():
                await self._open.wait()
            outbox.put_nowait(worker_pb2.WorkRequest(finished=results_for(group, INPUT_S)))
            self._wanted -= len(group.inputs)
            if self._wanted <= 0:
                self._open.clear()
                self._done.set()


class Load:
    """A coordinator whose queue is topped up to one length."""

    def __init__(self, lab, api, length):
        self.lab, self.length, self.crowd = lab, length, Crowd(lab)
        self._api = api
        tensor = {"dtype": "f32", "shape": [128, 128]}
        arguments = [{"tensor": tensor | {"role": f"ROLE_{role}"}} for role in ("IN", "IN", "OUT")]
        timing = {"fixed": {"min_repeat_ms": 1e3 * INPUT_S}}
        self._batch = runner_pb2.RunRequest(
            **made_up_batch(BATCH, name="tiled.c TILE=16", arguments=arguments, timing=timing)
        )
        self.rates, self.costs = [], []

    def queued(self):
        return sum(user.queued for user in self._api.ListUsers().users)

    def top_up(self):
        for _ in range((self.length - self.queued() + BATCH - 1) // BATCH):
            self._api.Run(inputs=self._batch.inputs, artifacts=self._batch.artifacts)

    async def measure(self):
        await asyncio.to_thread(self.top_up)
        process = psutil.Process(self.lab.coordinator.pid)
        before, cpu_s, start = (
            await asyncio.to_thread(self.queued),
            sum(process.cpu_times()[:2]),
            time.monotonic(),
        )
        await self.crowd.work(RESULTS_A_ROUND)
        # The queue's lock is held until they are stored.
        while (results := before - await asyncio.to_thread(self.queued)) < RESULTS_A_ROUND:
            await asyncio.sleep(0.01)
        self.rates.append(results / (time.monotonic() - start))
        self.costs.append((sum(process.cpu_times()[:2]) - cpu_s) / results)


async def measure_in_turn(loads):
    for load in loads:
        await load.crowd.join()
    for _ in range(ROUNDS):
        for load in loads:
            await load.measure()
    await asyncio.to_thread(loads[-1].top_up)
    connected = len(await asyncio.to_thread(loads[-1].lab.worker_names))
    for load in loads:
        load.crowd.leave()
    return connected


def peak_mib(process):
    with open(f"/proc/{process.pid}/status") as status:
        return next(int(line.split()[1]) for line in status if line.startswith("VmHWM")) / 1024


def large_farm(report, folder):
    report.section(f"{WORKERS} made-up workers")
    with contextlib.ExitStack() as stack:
        loads = []
        for length in QUEUES:
            lab = stack.enter_context(Lab(f"{folder}/{length}"))
            lab("access", "set", "admin", "--max-queued", 2 * length).expect(0)
            loads.append(Load(lab, stack.enter_context(Api(lab, lab.env["KDYNO_TOKEN"])), length))
        connected = asyncio.run(measure_in_turn(loads))
        short, long = loads
        report.raw |= {load.length: {"rates": load.rates, "costs": load.costs} for load in loads}
        report.figure("connected", connected, "{}", at_least=WORKERS)
        report.figure("queued inputs", long.queued(), "{:,}", at_least=QUEUES[-1])
        report.figure("results a second", statistics.median(long.rates), "{:,.0f}", at_least=5000)
        report.figure(
            "coordinator's CPU time for a result", 1e6 * statistics.median(long.costs), "{:.0f} us"
        )
        growth = statistics.median(b / a for a, b in zip(short.costs, long.costs, strict=True)) - 1
        report.figure("its growth at ten times the queue", growth, "{:+.1%}", at_most=0.2)
        report.figure("peak memory", peak_mib(long.lab.coordinator), "{:.0f} MiB", at_most=500)
        long.lab.coordinator.kill()
        long.lab.coordinator.wait()
        start = time.monotonic()
        long.lab.start_coordinator()
        report.figure("restart after SIGKILL", time.monotonic() - start, "{:.2f} s", at_most=5)


def sweep(lab, token, source, copies, batches):
    (request,) = lab("build", source, *MATMUL, KDYNO_TOKEN=token).expect(0)
    batch = json_format.ParseDict(request, runner_pb2.RunRequest())
    with Api(lab, token) as api:
        for _ in range(batches):
            api.Run(inputs=list(batch.inputs) * copies, artifacts=batch.artifacts)


def rival_users(report, folder):
    report.section("Users who share one real worker")
    with Lab(f"{folder}/rivals") as lab:
        lab.start_worker("--cpus", CORES[-1])
        first, second = lab.grant("first"), lab.grant("second")
        sweep(lab, first, NAIVE, 10_000, 1)
        library = compile_c(TILED.read_text(), lab.folder / "tiled.so", "-shared", "-DTILE=16")
        waits = report.raw["waits"] = []
        for pause in range(10):
            time.sleep(1 + pause / 7)
            start = time.monotonic()
            assert statuses(lab("run", library, *MATMUL, KDYNO_TOKEN=second).rows) == ["ok"]
            waits.append(time.monotonic() - start)
        report.figure(
            "one candidate behind 10,000, the longest of 10", max(waits), "{:.2f} s", at_most=2
        )

        def used():
            users = {row["user"]: row for row in lab("access", "list").expect(0)}
            assert users["first"]["queued"] > 0 < users["second"]["queued"]
            return users["first"]["device_seconds"], users["second"]["device_seconds"]

        sweep(lab, second, library, 1000, 10)
        before = used()
        time.sleep(40)
        own, other = (now - then for now, then in zip(used(), before, strict=True))
        report.figure(
            "one batch's share against ten of faster kernels",
            own / (own + other),
            "{:.1%}",
            at_least=0.45,
            at_most=0.55,
        )


def main():
    report = Report(argument_parser(__doc__).parse_args().json)
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    # Not in /tmp, which may be in memory.
    with tempfile.TemporaryDirectory(dir=ROOT / ".build") as folder:
        large_farm(report, folder)
        rival_users(report, folder)
    return report.finish()


if __name__ == "__main__":
    sys.exit(main())
