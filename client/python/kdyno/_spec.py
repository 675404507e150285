"""From the arguments of Farm.tune to a TuneSpec, through `kdyno tune --dry-run`."""

import math
import numbers
import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, TypeAlias, TypeVar

from google.protobuf import json_format

from kdyno._errors import InputError
from kdyno._flags import spelling, target_flags
from kdyno._inputs import File, Op
from kdyno._mutator import PyMutator
from kdyno._program import Program
from kdyno.v1 import tuning_pb2

_T = TypeVar("_T")

# One thing, or several, each with a weight or else with 1.
Weighted: TypeAlias = _T | Mapping[_T, float] | Iterable[_T | tuple[_T, float]]


def read_spec(
    program: Program,
    workloads: Weighted[File | Op],
    *,
    target: object = None,
    labels: Mapping[str, str] | None = None,
    **options: object,
) -> tuning_pb2.TuneSpec:
    """Each of `options` is a flag of `kdyno tune`."""
    flags = [f"--label={key}={value}" for key, value in (labels or {}).items()]
    flags += target_flags(target)
    for name, value in options.items():
        if value is not None and value is not False:
            flags.append(f"--{name.replace('_', '-')}" + ("" if value is True else f"={value}"))
    tasks: list[tuning_pb2.TuneTask] = []
    with spelling() as speller:
        for workload, weight in _weighted(workloads, (str, os.PathLike, Op), "workload"):
            printed = program.run(["tune", "--dry-run", *flags, "--", speller.op(workload)])
            spec = json_format.Parse(printed, tuning_pb2.TuneSpec())
            for task in spec.tasks:  # A file may list several.
                task.weight = (task.weight or 1) * weight
                tasks.append(task)
    spec.ClearField("tasks")
    spec.ClearField("mutators")
    spec.tasks.extend(tasks)
    return spec


def read_mutators(
    mutators: Weighted[str | PyMutator] | None,
) -> tuple[list[tuning_pb2.WeightedMutator], list[PyMutator]]:
    """Returns all of them for a spec, and those that stay in this process."""
    pairs = [] if mutators is None else list(_weighted(mutators, (str, PyMutator), "mutator"))
    named = [
        tuning_pb2.WeightedMutator(name=str(one), weight=weight, on_client=not isinstance(one, str))
        for one, weight in pairs
    ]
    return named, [one for one, _ in pairs if isinstance(one, PyMutator)]


def _weighted(given: Any, kinds: tuple[type, ...], what: str) -> Iterator[tuple[Any, float]]:
    if isinstance(given, Mapping):
        given = given.items()
    elif isinstance(given, kinds) or not isinstance(given, Iterable):
        given = [given]
    if not (entries := list(given)):
        raise InputError(f"give at least one {what}")
    for entry in entries:
        one, weight = entry if _is_pair(entry) else (entry, 1)
        if not isinstance(one, kinds):
            raise InputError(
                f"{one!r} is not a {what}: give a string or a kdyno.{kinds[-1].__name__}"
            )
        if not isinstance(weight, numbers.Real) or not 0 < float(weight) < math.inf:
            raise InputError(f"the weight of {one} is {weight!r}: give a positive number")
        yield one, float(weight)


def _is_pair(entry: object) -> bool:
    return isinstance(entry, tuple | list) and len(entry) == 2
