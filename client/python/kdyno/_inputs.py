"""What to measure. These only describe: `kdyno build` reads, checks and compiles."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy.typing as npt

if TYPE_CHECKING:
    from kdyno._schedule import Schedule

File: TypeAlias = str | os.PathLike[str]
# An array, a .npy file, or a description such as "f32:128x128" or "i32:64:0..999".
Tensor: TypeAlias = npt.NDArray[Any] | File


@dataclass(frozen=True)
class Source:
    """A kernel's text. The suffix of `name` gives its language."""

    text: str
    name: str = "kernel.c"


@dataclass(frozen=True, eq=False)
class Op:
    """An op of your own in index notation, with a value for each of its parameters."""

    text: str
    fields: Mapping[str, object] = field(default_factory=dict)
    name: str = "op"


@dataclass(frozen=True, eq=False)
class In:
    """A tensor that the kernel only reads."""

    tensor: Tensor


@dataclass(frozen=True, eq=False)
class Out:
    """A tensor that the kernel only writes. Describe it, or give the values to `expect`."""

    tensor: str | None = None
    expect: npt.NDArray[Any] | File | None = None


@dataclass(frozen=True, eq=False)
class InOut:
    """A tensor that the kernel reads and writes. It is restored before each call."""

    tensor: Tensor
    expect: npt.NDArray[Any] | File | None = None


@dataclass(frozen=True)
class Scalar:
    """An argument passed by value, such as Scalar("i32", 128)."""

    dtype: str
    value: int | float


Argument: TypeAlias = In | Out | InOut | Scalar
# X, or X, Y and Z. A string may use the names of the defines, as "4096/TILE" does.
Extents: TypeAlias = int | str | Sequence[int | str]


@dataclass(frozen=True, eq=False)
class Input:
    """A kernel, its arguments, and the options of `kdyno run` under the names of its flags.

    Times are seconds and sizes are bytes, or else strings with a unit, such as "500ms" or "2G".
    """

    kernel: "File | Source | Schedule"  # A Schedule brings its own op.
    arguments: Sequence[Argument] = ()
    _: KW_ONLY
    entry: str | None = None
    grid: Extents | None = None
    block: Extents | None = None
    shared: int | str | None = None

    # -D. A list of values gives one candidate for each combination.
    defines: Mapping[str, object] = field(default_factory=dict)
    include_dirs: File | Sequence[File] = ()  # -I
    libs: File | Sequence[File] = ()
    cc: File | None = None
    cflags: str | Sequence[str] | None = None
    build_timeout: float | str | None = None

    # As in "matmul:m=64,n=64,k=64" or "my.op:m=64". It gives the arguments too.
    op: File | Op | None = None
    reference: File | Source | None = None
    reference_entry: str | None = None
    reference_grid: Extents | None = None
    reference_block: Extents | None = None
    reference_shared: int | str | None = None
    check_peers: bool = False
    rtol: float | None = None
    atol: float | None = None

    target: object = None  # A string, a dict, or a TVM Target.
    labels: Mapping[str, str] = field(default_factory=dict)
    threads: int | None = None

    number: int | None = None
    repeat: int | None = None
    min_repeat_ms: float | None = None
    alloc_repeat: int | None = None
    flush_cache: bool = False
    cold: bool = False

    timeout: float | str | None = None
    memory: int | str | None = None
    queue_timeout: float | str | None = None
    priority: int | None = None


def target_text(target: object) -> str:
    """TVM's Target prints as a spelling that kdyno reads."""
    return json.dumps(dict(target)) if isinstance(target, Mapping) else str(target)
