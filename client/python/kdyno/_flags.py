"""An Input, as the arguments of `kdyno build`."""

import contextlib
import itertools
import os
import re
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from kdyno._errors import InputError
from kdyno._inputs import (
    Argument,
    File,
    In,
    InOut,
    Input,
    Op,
    Out,
    Scalar,
    Source,
    Tensor,
    target_text,
)

_MAX_CANDIDATES = 50_000

# Fields of Input whose flag has the same name.
_VALUES = (
    *("entry", "cc", "reference_entry", "rtol", "atol", "threads", "memory"),
    *("number", "repeat", "min_repeat_ms", "alloc_repeat", "shared", "reference_shared"),
    "priority",
)
_EXTENTS = ("grid", "block", "reference_grid", "reference_block")
_DURATIONS = ("timeout", "queue_timeout", "build_timeout")
_SWITCHES = ("check_peers", "flush_cache", "cold")


class Speller:
    """Spells inputs out, with their sources and arrays as files in `folder`.

    An object that several inputs hold is written once, so that their flags come out equal.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._sources: dict[Source, str] = {}
        self._arrays: dict[int, str] = {}

    def kernel(self, kernel: File | Source) -> str:
        if not isinstance(kernel, Source):
            return os.fspath(kernel)
        if kernel not in self._sources:
            path = Path(tempfile.mkdtemp(dir=self.folder), Path(kernel.name).name)
            path.write_text(kernel.text, encoding="utf-8")
            self._sources[kernel] = str(path)
        return self._sources[kernel]

    def op(self, op: File | Op) -> str:
        """The word that names a workload on the command line."""
        if not isinstance(op, Op):
            return os.fspath(op)
        path = self.kernel(Source(op.text, f"{op.name}.op"))
        fields = ",".join(f"{name}={_text(value)}" for name, value in op.fields.items())
        return f"{path}:{fields}" if fields else path

    def unspell(self, text: str) -> str:
        """Takes the folders of sources out of a name or a message."""
        return re.sub(re.escape(str(self.folder)) + r"/\w+/", "", text)

    def flags(self, one: Input) -> Iterator[str]:
        """Everything but the kernel."""
        for argument in one.arguments:
            yield from self._argument(argument)
        for name, value in one.defines.items():
            yield from ("-D", name if value is None else f"{name}={','.join(define_values(value))}")
        for folder in _several(one.include_dirs):
            yield from ("-I", os.fspath(folder))
        yield from (f"--lib={os.fspath(library)}" for library in _several(one.libs))
        yield from (f"--label={key}={value}" for key, value in one.labels.items())
        if one.cflags:
            cflags = (
                one.cflags if isinstance(one.cflags, str) else " ".join(map(_quoted, one.cflags))
            )
            yield f"--cflags={cflags}"
        if one.op is not None:
            yield f"--op={self.op(one.op)}"
        if one.reference is not None:
            yield f"--reference={self.kernel(one.reference)}"
        yield from target_flags(one.target)
        for name in (*_VALUES, *_DURATIONS):
            if (value := getattr(one, name)) is not None:
                unit = "s" if name in _DURATIONS and not isinstance(value, str) else ""
                yield f"{_flag(name)}={value}{unit}"
        for name in _EXTENTS:
            if (value := getattr(one, name)) is not None:
                yield f"{_flag(name)}={','.join(define_values(value))}"
        yield from (_flag(name) for name in _SWITCHES if getattr(one, name))

    def _argument(self, argument: Argument) -> Iterator[str]:
        match argument:
            case Scalar(dtype, value):
                yield f"--scalar={dtype}={_text(value)}"
            case In(tensor):
                yield f"--in={self._tensor(tensor)}"
            case InOut(tensor, expect):
                yield f"--inout={self._tensor(tensor)}"
                yield from self._expect(expect)
            case Out(str(description), expect):
                yield f"--out={description}"
                yield from self._expect(expect)
            case Out(None, expect) if expect is not None:
                yield f"--out={self._tensor(expect)}"
            case Out():
                # An array could be meant as a buffer to fill or as the right answer.
                raise InputError('write Out("f32:64"), or Out(expect=array) to check its values')
            case _:
                raise InputError(
                    f"an argument is a bare {type(argument).__name__}: wrap it in kdyno.In, "
                    "kdyno.Out, kdyno.InOut or kdyno.Scalar"
                )

    def _expect(self, values: Tensor | None) -> Iterator[str]:
        if values is not None:
            yield f"--expect={self._tensor(values)}"

    def _tensor(self, tensor: Tensor) -> str:
        if isinstance(tensor, str | os.PathLike):
            return os.fspath(tensor)
        if id(tensor) not in self._arrays:
            array = np.asarray(tensor)
            if array.dtype.hasobject:
                raise InputError(f"a tensor must be an array of numbers, not {tensor!r}")
            path = self.folder / f"array{len(self._arrays)}.npy"
            np.save(path, array)
            self._arrays[id(tensor)] = str(path)
        return self._arrays[id(tensor)]


@contextlib.contextmanager
def spelling() -> Iterator[Speller]:
    """A Speller whose folder lasts for the block, and which an InputError does not mention."""
    with tempfile.TemporaryDirectory(prefix="kdyno-") as scratch:
        speller = Speller(Path(scratch))
        try:
            yield speller
        except InputError as error:
            raise InputError(speller.unspell(str(error))) from None


def target_flags(target: object) -> list[str]:
    """None leaves the target to the program."""
    return [] if target is None else [f"--target={target_text(target)}"]


def define_values(value: object) -> list[str]:
    if isinstance(value, str) or not isinstance(value, Iterable):
        return [_text(value)]
    values = [_text(one) for one in itertools.islice(value, _MAX_CANDIDATES + 1)]
    check_candidate_count(len(values))
    return values


def check_candidate_count(count: int) -> None:
    """The program checks too, but only what can be spelled out for it."""
    if count > _MAX_CANDIDATES:
        raise InputError(
            f"the sweep has over {_MAX_CANDIDATES} candidates: give fewer values, or split it"
        )


def _several(files: File | Sequence[File]) -> Sequence[File]:
    return [files] if isinstance(files, str | os.PathLike) else files


def _text(value: object) -> str:
    """C knows no `True`."""
    return str(int(value) if isinstance(value, bool | np.bool_) else value)


def _quoted(word: str) -> str:
    return '"' + word.replace("\\", "\\\\").replace('"', '\\"') + '"'


def _flag(field: str) -> str:
    return "--" + field.replace("_", "-")
