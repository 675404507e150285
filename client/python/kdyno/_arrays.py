"""What a kernel asks of the arrays that it is called on."""

import ctypes
import functools
import importlib
import math
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt

from kdyno import _dlpack
from kdyno._errors import InputError

Array: TypeAlias = npt.NDArray[Any]

_ALIGNMENT = 64
_KINDS = {"i": "int", "u": "uint", "f": "float", "bf": "bfloat"}
_OVERLAP_WORK = 100_000  # The exact answer is NP-complete.


@dataclass(frozen=True)
class TensorSpec:
    """An input or an output of a kernel."""

    name: str
    dtype: str  # As NumPy names it, such as "float32".
    shape: tuple[int, ...]

    def empty(self) -> Array:
        """A new array that a kernel takes with no copy."""
        dtype = _storage(self.dtype)
        size = math.prod(self.shape) * dtype.itemsize
        memory = np.empty(size + _ALIGNMENT, np.uint8)
        return np.ndarray(self.shape, dtype, memory, -address_of(memory) % _ALIGNMENT)

    def __str__(self) -> str:
        return f"{self.name}: {self.dtype}{list(self.shape)}"


def read_tensor_spec(tensor: dict[str, Any]) -> TensorSpec:
    """From what `kdyno ops --json` prints."""
    kind = tensor["dtype"].rstrip("0123456789")
    dtype = _KINDS.get(kind, kind) + tensor["dtype"].removeprefix(kind)
    return TensorSpec(tensor["name"], dtype, tuple(tensor["shape"]))


def checked_view(given: object, spec: TensorSpec) -> Array:
    """The memory of `given`, with the dtype that `spec.empty` gives."""
    try:
        array, dtype = _view(given)
    except InputError as error:
        raise InputError(f"{spec.name} {error}") from error.__cause__
    storage = _storage(spec.dtype)
    is_bits = spec.dtype == "bfloat16" and dtype == "uint16"
    if dtype != spec.dtype and not is_bits:
        raise InputError(f"{spec.name} is {dtype}, and the kernel was compiled for {spec.dtype}")
    if array.shape != spec.shape:
        raise InputError(
            f"{spec.name} has the shape {array.shape}, and the kernel was compiled for {spec.shape}"
        )
    return array if array.dtype == storage else array.view(storage)


def address_of(array: Array) -> int:
    try:
        return ctypes.addressof(ctypes.c_char.from_buffer(array))  # Twice as quick.
    except (TypeError, ValueError):  # It is read-only or strided, or of bf16.
        return array.ctypes.data


def address_if_usable(array: Array) -> int | None:
    """If a kernel can take it as it is."""
    if array.flags.c_contiguous and (address := address_of(array)) % _ALIGNMENT == 0:
        return address
    return None


def overlap(a: Array, b: Array) -> bool:
    """Slices that interleave do not. In doubt, they do."""
    return np.may_share_memory(a, b, _OVERLAP_WORK)


def overlaps_itself(array: Array) -> bool:
    """As a broadcast does."""
    if array.flags.c_contiguous:
        return False
    span = array.itemsize
    for stride, extent in sorted(zip(map(abs, array.strides), array.shape, strict=True)):
        if extent > 1 and stride < span:
            return True
        span += stride * (extent - 1)
    return False


def _view(given: object) -> tuple[Array, str]:
    if isinstance(given, np.ndarray | np.generic):
        return np.asarray(given), _name(given.dtype)
    if hasattr(given, "__dlpack__"):
        return _dlpack.view(given)
    raise InputError(f"is a {type(given).__name__}: give a NumPy array or a DLPack tensor")


# Cached, since NumPy takes microseconds to spell a dtype.
@functools.cache
def _name(dtype: np.dtype[Any]) -> str:
    return str(dtype)  # Unlike dtype.name, this shows a foreign byte order.


@functools.cache
def _storage(dtype: str) -> np.dtype[Any]:
    """NumPy has no bf16 of its own."""
    if dtype != "bfloat16":
        return np.dtype(dtype)
    try:
        return np.dtype(importlib.import_module("ml_dtypes").bfloat16)  # type: ignore[no-any-return]
    except ImportError:
        return np.dtype(np.uint16)
