"""From Inputs to the farm's RunnerInputs, through `kdyno build`."""

import contextlib
import errno
import math
import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path

from google.protobuf import json_format

from kdyno._artifacts import Artifacts
from kdyno._connection import Connection
from kdyno._errors import InputError
from kdyno._flags import Speller, check_candidate_count, define_values, spelling
from kdyno._inputs import Input
from kdyno._program import Program
from kdyno._schedule import Schedule, trace_file
from kdyno.v1 import input_pb2, runner_pb2

# The candidates that each input gives, by the input's position.
_Candidates = dict[int, Sequence[input_pb2.RunnerInput]]


@dataclass
class _Call:
    """One `kdyno build`, of files that have the same suffix and so give equally many candidates."""

    flags: Sequence[str]
    files: dict[int, str] = field(default_factory=dict)

    def make(self, program: Program, command: Sequence[str]) -> _Candidates:
        try:
            printed = program.run([*command, *self.flags, "--", *self.files.values()])
        except OSError as error:
            if error.errno != errno.E2BIG:
                raise
            raise InputError(
                "the defines and paths are too long for a command line: give one name at most "
                "128 KiB of values, or split the batch"
            ) from None
        built = json_format.Parse(printed, runner_pb2.RunRequest()).inputs
        each = len(built) // len(self.files)
        return {place: built[n * each : (n + 1) * each] for n, place in enumerate(self.files)}


@contextlib.contextmanager
def build(
    inputs: Sequence[Input | Schedule], program: Program, connection: Connection
) -> Iterator[tuple[list[input_pb2.RunnerInput], Artifacts]]:
    """Yields the candidates in order, and their artifacts, whose files last for the block."""
    with spelling() as speller:
        calls, candidates = _plan(inputs, speller)
        artifact_dir = speller.folder / "artifacts"
        artifact_dir.mkdir()
        # The program asks the coordinator what to build for, and would not wait for it to return.
        connection.await_coordinator()
        command = ["build", f"--coordinator={connection.address}", f"--artifact-dir={artifact_dir}"]
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            for built in pool.map(lambda call: call.make(program, command), calls):
                candidates.update(built)
        ordered = [one for place in range(len(inputs)) for one in candidates[place]]
        for one in ordered:
            one.name = speller.unspell(one.name)
            one.kernel.build.error = speller.unspell(one.kernel.build.error)
        _share_device_models(ordered)
        yield ordered, {path.name: path for path in artifact_dir.iterdir()}


def _plan(inputs: Sequence[Input | Schedule], speller: Speller) -> tuple[list[_Call], _Candidates]:
    """Returns the calls to make, and the candidates that need none."""
    calls: dict[tuple[str, ...], _Call] = {}
    settled: _Candidates = {}
    for place, given in enumerate(inputs):
        one = Input(given) if isinstance(given, Schedule) else given
        if not isinstance(one, Input):
            raise InputError(f"input {place} is a {type(one).__name__}: give a kdyno.Input")
        kernel = one.kernel
        if isinstance(kernel, Schedule):
            one = replace(one, op=one.op or kernel.op)
            kernel = trace_file(kernel.trace, kernel.name)
        file = speller.kernel(kernel)
        count = math.prod(len(define_values(value)) for value in one.defines.values())
        check_candidate_count(count)
        # Alone in its call, an unreadable file would fail the call, and with it the whole batch.
        if count == 0 or not (os.path.isfile(file) and os.access(file, os.R_OK)):
            settled[place] = [_unreadable(file)] * count
            continue
        flags = list(speller.flags(one))
        calls.setdefault((Path(file).suffix, *flags), _Call(flags)).files[place] = file
    return list(calls.values()), settled


def _share_device_models(candidates: Sequence[input_pb2.RunnerInput]) -> None:
    """Compiling pins a model. Prebuilt files with the same placement belong on it too."""

    def asked(placement: input_pb2.Placement) -> object:
        return placement.target, placement.threads, frozenset(placement.labels.items())

    placements = [one.placement for one in candidates]
    pinned = {asked(p): p.device_model for p in placements if p.device_model}
    for placement in placements:
        placement.device_model = placement.device_model or pinned.get(asked(placement), "")


def _unreadable(file: str) -> input_pb2.RunnerInput:
    unreadable = input_pb2.RunnerInput(name=os.path.basename(file))
    unreadable.kernel.build.error = (
        f"cannot read {file!r}: give the path of a file, or wrap source text in kdyno.Source"
    )
    return unreadable
