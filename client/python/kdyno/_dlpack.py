"""A NumPy view of any DLPack tensor.

`numpy.from_dlpack` will not do: it refuses bf16, and makes a view read-only if its producer
predates DLPack 1.0.
"""

import ctypes
from typing import Any

import numpy as np
import numpy.typing as npt

from kdyno._errors import InputError

_MAJOR_VERSION = 1
_DEVICES_IN_HOST_MEMORY = (1, 3, 11)  # The CPU, and memory that CUDA or ROCm has pinned.
_DEVICES = {2: "a CUDA device", 4: "an OpenCL device", 8: "a Metal device", 10: "a ROCm device"}
_KINDS = {0: "int", 1: "uint", 2: "float", 4: "bfloat", 5: "complex"}
_BOOL = 6
_READ_ONLY_OR_COPIED = 0b11


class _Tensor(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_size_t),
        ("device", ctypes.c_int32 * 2),
        ("ndim", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", ctypes.c_uint64),
    )


class _VersionedTensor(ctypes.Structure):
    _fields_ = (
        ("version", ctypes.c_uint32 * 2),
        ("manager", ctypes.c_void_p),
        ("deleter", ctypes.c_void_p),
        ("flags", ctypes.c_uint64),
        ("tensor", _Tensor),
    )


_capsule_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(
    ("PyCapsule_GetName", ctypes.pythonapi)
)
_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class _Memory:
    """The base of a view. Its capsule is never marked as used, and so releases the tensor."""

    def __init__(self, capsule: object, tensor: _Tensor, *, read_only: bool) -> None:
        self._capsule = capsule
        size = tensor.bits // 8
        strides = tensor.strides and tuple(size * n for n in tensor.strides[: tensor.ndim])
        self.__array_interface__ = {
            "version": 3,
            "data": (tensor.data + tensor.byte_offset, read_only),
            "typestr": f"|V{size}",
            "shape": tuple(tensor.shape[: tensor.ndim]),
            "strides": strides or None,
        }


def view(producer: Any) -> tuple[npt.NDArray[Any], str]:
    """Returns the elements as raw bytes, and NumPy's name for their dtype."""
    device, _ = producer.__dlpack_device__()
    if device not in _DEVICES_IN_HOST_MEMORY:
        where = _DEVICES.get(device, f"a device of DLPack type {int(device)}")
        raise InputError(f"is on {where}: move it to the CPU")
    capsule = _export(producer)
    name = _capsule_name(capsule)
    address = _capsule_pointer(capsule, name)
    if name == b"dltensor":
        tensor, flags = _Tensor.from_address(address), 0
    else:
        versioned = _VersionedTensor.from_address(address)
        if name != b"dltensor_versioned" or versioned.version[0] != _MAJOR_VERSION:
            raise InputError(f"is not a tensor of DLPack {_MAJOR_VERSION} or earlier")
        tensor, flags = versioned.tensor, versioned.flags
    if tensor.lanes != 1 or tensor.bits % 8 or tensor.code not in (*_KINDS, _BOOL):
        raise InputError("has a dtype that no kernel takes")
    memory = _Memory(capsule, tensor, read_only=bool(flags & _READ_ONLY_OR_COPIED))
    dtype = "bool" if tensor.code == _BOOL else f"{_KINDS[tensor.code]}{tensor.bits}"
    return np.asarray(memory), dtype


def _export(producer: Any) -> object:
    try:
        try:
            return producer.__dlpack__(max_version=(_MAJOR_VERSION, 0))
        except TypeError:
            return producer.__dlpack__()
    except (BufferError, RuntimeError) as error:
        raise InputError(f"cannot be exported through DLPack: {error}") from error
