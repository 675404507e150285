"""The client of kdyno, which checks and times compute kernels on a farm of devices.

with kdyno.connect() as farm:
    [future] = farm.run([kdyno.Input("scale.c", [kdyno.In("f32:4096"), kdyno.Out("f32:4096")])])
    print(future.result().time_s)
"""

from kdyno._arrays import TensorSpec
from kdyno._errors import Error, FarmError, InputError, NoRecordError
from kdyno._farm import Farm, connect
from kdyno._future import Future
from kdyno._inputs import In, InOut, Input, Op, Out, Scalar, Source
from kdyno._kernel import Kernel
from kdyno._mutator import PyMutator, TuneContext
from kdyno._records import Record
from kdyno._results import Build, Comparison, GpuUsage, Method, Mismatch, Result, Simulation, Worker
from kdyno._runner import Candidate, Failure, PyRunner
from kdyno._schedule import Schedule
from kdyno._trace import Decision, Sampled, Step, Trace
from kdyno._tuning import Task, Tuning, TuningError

__all__ = [
    "Build",
    "Candidate",
    "Comparison",
    "Decision",
    "Error",
    "Failure",
    "Farm",
    "FarmError",
    "Future",
    "GpuUsage",
    "In",
    "InOut",
    "Input",
    "InputError",
    "Kernel",
    "Method",
    "Mismatch",
    "NoRecordError",
    "Op",
    "Out",
    "PyMutator",
    "PyRunner",
    "Record",
    "Result",
    "Sampled",
    "Scalar",
    "Schedule",
    "Simulation",
    "Source",
    "Step",
    "Task",
    "TensorSpec",
    "Trace",
    "TuneContext",
    "Tuning",
    "TuningError",
    "Worker",
    "connect",
]
