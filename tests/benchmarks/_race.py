"""Times exported kernels and the vendors' libraries in turn, with none of kdyno's own timing."""

import ctypes
import functools
import multiprocessing
import os
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from statistics import median
from unittest import mock

import numpy as np

from tests.benchmarks._vendors import Problem, Vendors

LEAST_CALLS = 3
TURN_S = 0.004
# Each library's threads spin after a call, and must be asleep before another's turn.
REST_S = 0.06
# A virtual machine's idle core can take many milliseconds to get its processor back.
THREADED_TURN_S = 0.2


@dataclass
class Race:
    times: dict  # For each contender, its fastest call in each turn.
    rival: str  # The fastest of the vendors' ways.

    def seconds(self, name):
        return median(self.times[name])

    def speedup(self, name, over=None):
        """The machine drifts, so each ratio is taken within a turn."""
        return float(median(np.divide(self.times[over or self.rival], self.times[name])))


def exported(library, tensors):
    pointers = (ctypes.c_void_p(tensor.ctypes.data) for tensor in tensors)
    return functools.partial(ctypes.CDLL(library).kernel, *pointers)


def race(workload, entrants, vendors_library, *, threads=1, turns=40):
    """Each entrant is a function from the tensors to a call, which can be pickled."""
    # The libraries read these as they load, so they get a new process.
    settings = dict.fromkeys(
        ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "TVM_NUM_THREADS"), threads
    )
    settings["KMP_BLOCKTIME"] = 20
    older_kernels = "OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"
    environment = {name: value for name, value in os.environ.items() if name not in older_kernels}
    environment |= {name: str(value) for name, value in settings.items()}
    with (
        mock.patch.dict(os.environ, environment, clear=True),
        ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process,
    ):
        return process.submit(_race, workload, entrants, vendors_library, threads, turns).result()


def _race(workload, entrants, vendors_library, threads, turns):
    cores = sorted(os.sched_getaffinity(0))[-threads:]
    for thread in os.listdir("/proc/self/task"):  # OpenBLAS has started its own by now.
        os.sched_setaffinity(int(thread), cores)
    problem = Problem.of(workload)
    tensors = problem.tensors()
    calls = Vendors(vendors_library).calls(problem, tensors)
    calls |= {name: bind(tensors) for name, bind in entrants.items()}
    _require_agreement(calls, tensors[-1])
    times = {name: [] for name in calls}
    for _ in range(turns):
        for name, call in calls.items():
            if threads > 1:
                time.sleep(REST_S)
            times[name].append(_fastest_call(call, THREADED_TURN_S if threads > 1 else TURN_S))
    return Race(times, min(problem.ways, key=lambda way: median(times[way])))


def _require_agreement(calls, output):
    first = None
    for name, call in calls.items():
        output.fill(123_456_789)
        call()
        first = output.copy() if first is None else first
        tolerance = 0 if output.dtype == np.int32 else 1e-4 * np.abs(first).max()
        np.testing.assert_allclose(output, first, rtol=0, atol=tolerance, err_msg=name)


def _fastest_call(call, turn_s):
    ticks = [time.perf_counter()]
    while len(ticks) <= LEAST_CALLS or ticks[-1] < ticks[0] + turn_s:
        call()
        ticks.append(time.perf_counter())
    return float(min(np.diff(ticks)))
