"""What a check works with: commands that are logged and end in time, and a farm of one GPU."""

import contextlib
import itertools
import json
import os
import shlex
import shutil
import signal
import subprocess
import time
from pathlib import Path

from .checks import Failed, Skipped, require

KERNELS = Path(__file__).resolve().parent / "kernels"
DIST = Path(__file__).resolve().parents[2] / "dist"
MAX_LOGGED = 20_000


def last_lines(text, count=4):
    return "\n".join(text.strip().splitlines()[-count:])


def find_cuda_tool(name):
    homes = [os.environ.get(variable) for variable in ("KDYNO_TOOLCHAIN", "CUDA_HOME", "CUDA_PATH")]
    folders = [f"{home}/bin" for home in (*homes, "/usr/local/cuda", "/opt/cuda") if home]
    if path := shutil.which(name) or shutil.which(name, path=os.pathsep.join(folders)):
        return Path(path)
    raise Skipped(f"{name} is not on PATH, in $CUDA_HOME or in /usr/local/cuda")


class Job:
    """A process in a group of its own. Its output goes to files, which nothing can hold open."""

    def __init__(self, command, stem, env):
        self.command = [str(word) for word in command]
        self.name = " ".join([Path(self.command[0]).name, *self.command[1:2]])
        self._stem = stem
        with open(f"{stem}.out", "wb") as out, open(f"{stem}.err", "wb") as err:
            self.process = subprocess.Popen(
                self.command,
                cwd=stem.parent,
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=err,
                start_new_session=True,
            )

    @property
    def output(self):
        return Path(f"{self._stem}.out").read_text(errors="replace")

    @property
    def errors(self):
        return Path(f"{self._stem}.err").read_text(errors="replace")

    @property
    def status(self):
        return self.process.poll()

    def complaint(self):
        return f"`{self.name}` ended with {self.status}: {last_lines(self.errors or self.output)}"

    def stop(self):
        """Gives up on a process that not even SIGKILL ends, as happens inside a wedged driver."""
        for ending in (signal.SIGTERM, signal.SIGKILL):
            if self.status is None:
                os.killpg(self.process.pid, ending)
                with contextlib.suppress(subprocess.TimeoutExpired):
                    self.process.wait(2)


class Machine:
    def __init__(self, programs, scratch, log):
        self.program = programs / "kdyno"
        self.scratch = scratch
        self.figures = {}
        self._log = log
        self._env = {**os.environ, "KDYNO_DATA": str(scratch / "data")}
        self._env.pop("KDYNO_COORDINATOR", None)
        self._numbers = itertools.count()
        self._servers = []
        self._farm = None
        self._limit_s = self._deadline = 0

    def begin(self, name, limit_s, figures):
        """Starts a check, which puts its raw data in `figures`."""
        self._limit_s, self._deadline = limit_s, time.monotonic() + limit_s
        self.figures = figures
        self.note(f"\n======== {name}, at {time.strftime('%X')}, within {limit_s:.0f} s")

    def note(self, text):
        print(text, file=self._log, flush=True)

    def command(self, *words, **variables):
        """Runs it to its end, and returns its Job."""
        job = self._start(words, variables)
        try:
            self._await(lambda: job.status is not None, f"`{job.name}`")
        finally:
            self._finish(job)
        return job

    def succeed(self, *words):
        job = self.command(*words)
        require(job.status == 0, job.complaint())
        return job

    def rows(self, *arguments):
        """What `kdyno ARGUMENTS --json` prints, whatever became of the candidates."""
        job = self.command(self.program, *arguments, "--json")
        require(job.status in (0, 1) and job.output, job.complaint())
        return [json.loads(line) for line in job.output.splitlines()]

    def kdyno(self, *arguments):
        """The same, on the farm."""
        return self.rows(*arguments, "--coordinator", self.farm()["address"])

    def farm(self):
        """Starts it unless it runs, and returns its `address` with the worker's listing."""
        if self._farm is None:
            data = self.scratch / f"farm-{next(self._numbers)}"
            coordinator = self._serve("serve", "--listen", "127.0.0.1:0", "--data", data)
            self._await(lambda: "\n" in coordinator.output, "the coordinator")
            address = coordinator.output.split()[2]
            # Without Landlock or seccomp one check fails, and the others still say something.
            flags = ("--coordinator", address, "--data", f"{data}-worker", "--allow-unconfined")
            self._serve("worker", "--device", "cuda:0", *flags)
            (worker,) = self._await(lambda: self._workers(address), "the worker")
            self._farm = {"address": address, **worker}
            self.note(json.dumps(self._farm))
        return self._farm

    def worker_log(self):
        return last_lines(self._servers[-1].errors) if self._servers else ""

    def stop_farm(self):
        self._farm = None
        while self._servers:
            self._finish(self._servers.pop())

    def _workers(self, address):
        job = self._start([self.program, "workers", "--json", "--coordinator", address], {})
        try:
            self._await(lambda: job.status is not None, "`kdyno workers`")
        finally:
            job.stop()
        time.sleep(0.1)
        return [json.loads(line) for line in job.output.splitlines()]

    def _serve(self, *arguments):
        self._servers.append(self._start([self.program, *arguments], {}))
        return self._servers[-1]

    def _start(self, words, variables):
        return Job(words, self.scratch / f"job-{next(self._numbers)}", self._env | variables)

    def _finish(self, job):
        job.stop()
        self.note(f"$ {shlex.join(job.command)}")
        for text in (job.output[:MAX_LOGGED], job.errors[-MAX_LOGGED:], f"[status {job.status}]"):
            if text:
                self.note(text.rstrip())

    def _await(self, condition, what):
        while not (value := condition()):
            for server in self._servers:
                if server.status is not None:
                    raise Failed(server.complaint())
            if time.monotonic() > self._deadline:
                waited = f"after {self._limit_s:.0f} s, still waiting for {what}"
                raise Failed(f"{waited}\n{self.worker_log()}".rstrip())
            time.sleep(0.001)
        return value
