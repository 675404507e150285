"""The client of kdyno, which checks and times compute kernels on a farm of devices.

with kdyno.connect() as farm:
    [future] = farm.run([kdyno.Input("scale.c", [kdyno.In("f32:4096"), kdyno.Out("f32:4096")])])
    print(future.result().time_s)
"""

from kdyno._errors import Error, FarmError, InputError
from kdyno._farm import Farm, connect
from kdyno._future import Future
from kdyno._inputs import In, InOut, Input, Op, Out, Scalar, Source
from kdyno._results import Build, Comparison, GpuUsage, Method, Mismatch, Result, Worker
from kdyno._schedule import Schedule
from kdyno._trace import Sampled

__all__ = [
    "Build",
    "Comparison",
    "Error",
    "Farm",
    "FarmError",
    "Future",
    "GpuUsage",
    "In",
    "InOut",
    "Input",
    "InputError",
    "Method",
    "Mismatch",
    "Op",
    "Out",
    "Result",
    "Sampled",
    "Scalar",
    "Schedule",
    "Source",
    "Worker",
    "connect",
]
