"""A user's own mutators, which stay in this process and answer a tuning job's calls."""

import abc
import copy
import json
import random
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from kdyno._errors import InputError
from kdyno._inputs import Op
from kdyno._records import read_workload
from kdyno._trace import Trace, read_trace, trace_message
from kdyno.v1 import tune_pb2, tuning_pb2


@dataclass(frozen=True)
class TuneContext:
    """What is being tuned."""

    workload: str | Op
    target: dict[str, Any]  # With its processor, and its threads as "num-cores".


class PyMutator(abc.ABC):
    """How the search moves from one schedule to a neighbour. `str` gives its name.

    Each workload gets a clone. All of a job's mutators are called on one thread.
    """

    def initialize_with_tune_context(self, context: TuneContext) -> None:  # noqa: B027
        """Called on a clone, before its first `apply`."""

    @abc.abstractmethod
    def apply(self, trace: Trace, rng: random.Random) -> Trace | None:
        """Another trace of the same workload, or None if this one offers nothing to change."""

    def clone(self) -> "PyMutator":
        return copy.deepcopy(self)

    def __str__(self) -> str:
        return type(self).__name__


class Mutating:
    """Keeps a clone of each mutator for each task. Not thread-safe."""

    def __init__(self, mutators: Iterable[PyMutator]) -> None:
        self.by_name: dict[str, PyMutator] = {}
        self._clones: dict[tuple[int, str], PyMutator] = {}
        for mutator in mutators:
            if self.by_name.setdefault(str(mutator), mutator) is not mutator:
                raise InputError(f"two mutators are named {mutator}: tell them apart in __str__")

    def answer(self, spec: tuning_pb2.TuneSpec, call: tune_pb2.MutateCall) -> tune_pb2.MutateAnswer:
        trace = self._clone_for(spec, call).apply(read_trace(call.trace), random.Random(call.seed))
        if trace is None:
            return tune_pb2.MutateAnswer(call=call.call)
        if not isinstance(trace, Trace):
            raise TypeError(f"apply returned a {type(trace).__name__}, not a kdyno.Trace or None")
        return tune_pb2.MutateAnswer(call=call.call, trace=trace_message(trace))

    def _clone_for(self, spec: tuning_pb2.TuneSpec, call: tune_pb2.MutateCall) -> PyMutator:
        name = spec.mutators[call.mutator].name
        if (call.task, name) not in self._clones:
            clone = self.by_name[name].clone()
            if not isinstance(clone, PyMutator):
                raise TypeError(f"clone returned a {type(clone).__name__}, not a kdyno.PyMutator")
            workload = read_workload(spec.tasks[call.task].workload)
            clone.initialize_with_tune_context(TuneContext(workload, json.loads(call.target)))
            self._clones[call.task, name] = clone
        return self._clones[call.task, name]
