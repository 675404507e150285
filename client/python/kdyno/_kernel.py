"""A schedule, compiled and loaded into this process."""

import ctypes
import json
import weakref
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from kdyno._arrays import (
    Array,
    TensorSpec,
    address_if_usable,
    address_of,
    checked_view,
    overlap,
    overlaps_itself,
    read_tensor_spec,
)
from kdyno._errors import Error, InputError
from kdyno._flags import spelling, target_flags
from kdyno._program import Program
from kdyno._schedule import Schedule, trace_file


class Kernel:
    """A function of NumPy arrays and DLPack tensors, which runs on this machine's CPU.

    Several threads may call it at once, and it releases the GIL. An array that is dense, row-major
    and aligned to 64 bytes is used in place, and any other goes through a copy.
    """

    def __init__(
        self, schedule: Schedule, *, target: object = None, threads: int | None = None
    ) -> None:
        """The default target is this machine, and the default threads are its num-cores, or 1."""
        if not isinstance(schedule, Schedule):
            raise InputError(f"{schedule!r} is not a Schedule: try kdyno.Schedule.default(op)")
        flags = target_flags(target)
        flags += [] if threads is None else [f"--threads={threads}"]
        program = Program(None)
        with spelling() as speller:
            trace = speller.kernel(trace_file(schedule.trace))
            flags += f"--schedule={trace}", f"--export={speller.folder}"
            workload = speller.op(schedule.op)
            export = json.loads(program.run(["emit", *flags, "--json", "--", workload]))
            tensors = json.loads(program.run(["ops", "--json", workload]))["tensors"]
            if mismatches := export["host_mismatches"]:
                raise InputError(
                    f"this machine cannot run the kernel: it {' and '.join(mismatches)}. Export it "
                    "for a machine that can, or compile its schedule for this one with "
                    "kdyno.Kernel(schedule)"
                )
            self._function = _load(speller.folder / "libkernel.so", len(tensors))
        self.workload: str = export["workload"]
        self.target: dict[str, Any] = export["target"]
        self.inputs = tuple(read_tensor_spec(one) for one in tensors if one["role"] == "in")
        self.outputs = tuple(read_tensor_spec(one) for one in tensors if one["role"] == "out")

    def __call__(self, *inputs: object, out: object = None) -> Any:
        """Returns the output, or a tuple if there are several: `out`, or else new NumPy arrays."""
        arrays = _views(inputs, self.inputs, "input")
        outputs: Sequence[Any]
        if out is None:
            outputs = [spec.empty() for spec in self.outputs]
            arrays += outputs
        else:
            outputs = out if isinstance(out, tuple | list) else (out,)
            arrays += _views(outputs, self.outputs, "output")
            self._check_outputs(arrays)
        addresses = list(map(address_if_usable, arrays))
        if None in addresses:
            self._call_through_copies(arrays, addresses)
        else:
            self._function(*addresses)
        return outputs[0] if len(outputs) == 1 else tuple(outputs)

    def __repr__(self) -> str:
        return f"<kdyno.Kernel {self.workload} ({_listed(self.inputs)}) -> {_listed(self.outputs)}>"

    def _check_outputs(self, arrays: list[Array]) -> None:
        specs = self.inputs + self.outputs
        for n in range(len(self.inputs), len(arrays)):
            output, name = arrays[n], specs[n].name
            if not output.flags.writeable:
                raise InputError(f"the output {name} is read-only")
            if overlaps_itself(output):
                raise InputError(f"the elements of the output {name} overlap one another")
            for other in range(n):
                if overlap(output, arrays[other]):
                    raise InputError(
                        f"the output {name} overlaps {specs[other].name}: give it memory of its own"
                    )

    def _call_through_copies(self, arrays: list[Array], addresses: list[int | None]) -> None:
        specs = self.inputs + self.outputs
        copies = {n: specs[n].empty() for n, address in enumerate(addresses) if address is None}
        for n, copy in copies.items():
            addresses[n] = address_of(copy)
            if n < len(self.inputs):
                copy[...] = arrays[n]
        self._function(*addresses)
        for n, copy in copies.items():
            if n >= len(self.inputs):
                arrays[n][...] = copy


def _load(path: Path, parameters: int) -> Callable[..., None]:
    """The library stays loaded, and its threads live, for as long as the function does."""
    try:
        library = ctypes.CDLL(str(path))
    except OSError as error:
        raise Error(
            f"cannot load the kernel: {error}. If that folder is mounted noexec, set TMPDIR"
        ) from None
    close = ctypes.CDLL(None)["dlclose"]
    # At exit, a daemon thread may still be inside the kernel.
    weakref.finalize(library, close, ctypes.c_void_p(library._handle)).atexit = False
    function = library["kernel"]
    function.argtypes = [ctypes.c_void_p] * parameters
    function.restype = None
    return function


def _views(given: Sequence[object], specs: Sequence[TensorSpec], role: str) -> list[Array]:
    if len(given) != len(specs):
        hint = ". Outputs go in out=" if role == "input" and len(given) > len(specs) else ""
        raise InputError(
            f"the kernel has {len(specs)} {role}{'' if len(specs) == 1 else 's'} "
            f"({_listed(specs)}), and was given {len(given)}{hint}"
        )
    return list(map(checked_view, given, specs))


def _listed(specs: Sequence[TensorSpec]) -> str:
    return ", ".join(map(str, specs))
