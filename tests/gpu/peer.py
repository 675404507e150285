"""Usage: peer.py launch|do_bench FILE

Runs the cubins that the JSON FILE lists, without kdyno: `launch` for Nsight Compute to watch, and
`do_bench` under Triton's timer. Each takes (const float* x, float* y, int n).
"""

import ctypes
import json
import re
import struct
import sys
import time
from ctypes import byref, c_char_p, c_int, c_size_t, c_uint64, c_void_p
from pathlib import Path

LAUNCHES = 12
MAX_DYNAMIC_SHARED_SIZE_BYTES = 8


class Driver:
    """The first GPU's primary context, which PyTorch uses too."""

    def __init__(self):
        self._library = ctypes.CDLL("libcuda.so.1")
        device, context = c_int(), c_void_p()
        self.call("cuInit", 0)
        self.call("cuDeviceGet", byref(device), 0)
        self.call("cuDevicePrimaryCtxRetain", byref(context), device)
        self.call("cuCtxSetCurrent", context)

    def call(self, function, *arguments):
        if error := getattr(self._library, function)(*arguments):
            name = c_char_p()
            self._library.cuGetErrorName(error, byref(name))
            sys.exit(f"{function}: {name.value.decode() if name.value else error}")

    def ones(self, n):
        pointer = c_uint64()
        self.call("cuMemAlloc_v2", byref(pointer), c_size_t(4 * n))
        self.call("cuMemcpyHtoD_v2", pointer, struct.pack("f", 1) * n, c_size_t(4 * n))
        return pointer

    def load(self, kernel, x, y):
        """Returns a function that launches it on the default stream."""
        module = self._module(Path(kernel["file"]).read_bytes())
        values = (x, y, c_int(kernel["n"]))
        return self._launcher(module, kernel["entry"], kernel["grid"], kernel["block"], 0, values)

    def load_export(self, ptx, tensors):
        """The same for the PTX of an export, and the addresses of its tensors."""
        values = [c_uint64(address) for address in tensors]
        if size := int(re.search(r"^// workspace bytes (\d+)", ptx, re.MULTILINE)[1]):
            values.append(c_uint64())
            self.call("cuMemAlloc_v2", byref(values[-1]), c_size_t(size))
        module = self._module(ptx.encode())
        listed = re.findall(
            r"^// launch (\w+) blocks (\d+) threads (\d+) shared (\d+)", ptx, re.MULTILINE
        )
        starts = [
            self._launcher(module, entry, *map(int, sizes), values) for entry, *sizes in listed
        ]
        return lambda: [start() for start in starts]

    def _module(self, image):
        module = c_void_p()
        self.call("cuModuleLoadDataEx", byref(module), image, 0, None, None)
        return module

    def _launcher(self, module, entry, blocks, threads, shared, values):
        function = c_void_p()
        self.call("cuModuleGetFunction", byref(function), module, entry.encode())
        self.call("cuFuncSetAttribute", function, MAX_DYNAMIC_SHARED_SIZE_BYTES, shared)
        extents = (blocks, 1, 1, threads, 1, 1)

        def start():
            addresses = (c_void_p * len(values))(*map(ctypes.addressof, values))
            self.call("cuLaunchKernel", function, *extents, shared, None, addresses, None)

        return start


def launch(driver, kernels, tensors):
    for kernel in kernels:
        start = driver.load(kernel, *tensors)
        for _ in range(LAUNCHES):
            start()
    driver.call("cuCtxSynchronize")


def do_bench(driver, kernels, tensors):
    import triton.testing

    # Triton's first call compiles its own helpers, which is no part of a sweep.
    triton.testing.do_bench(driver.load(kernels[0], *tensors))
    started = time.perf_counter()
    times_ms = [triton.testing.do_bench(driver.load(kernel, *tensors)) for kernel in kernels]
    seconds = time.perf_counter() - started
    print(json.dumps({"seconds": seconds, "times": [ms / 1e3 for ms in times_ms]}))


def main(mode, file):
    kernels = json.loads(Path(file).read_text())
    driver = Driver()
    n = max(kernel["n"] for kernel in kernels)
    {"launch": launch, "do_bench": do_bench}[mode](driver, kernels, [driver.ones(n) for _ in "xy"])


if __name__ == "__main__":
    main(*sys.argv[1:])
