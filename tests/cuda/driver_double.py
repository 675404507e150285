"""Doubles of libcuda and NVML, over which the real worker runs with no GPU.

The driver's double loads real cubins and PTX, but runs each kernel's twin: the function of the same
name in the same source, built for the host. PTX that kdyno generated runs in tests/emulator. Faults
are sticky, as a GPU's are. Times are simulated: a twin takes KERNEL_S, plus what it passes to
`__nanosleep`, and every emulated launch takes EMULATED_S.
"""

import hashlib
import os
import random
import re
import shutil
import subprocess
from pathlib import Path

from tests.harness.paths import ROOT

KERNEL_S = 1e-6
COLD_CACHE_S = 7e-6
EMULATED_S = 0.1

TOOLCHAIN = Path(os.environ["KDYNO_TOOLCHAIN"])
_SOURCES = Path(__file__).parent / "double"
_EMULATOR = ROOT / "tests/emulator"
_RIG_KERNELS = ROOT / "worker/cuda/sandbox/rig_kernels.cu"
_CACHE = ROOT / ".build/driver-double"

# The first driver to have each of the functions that the worker can do without.
_SINCE = {
    "cuFuncGetName": 12030,
    "cuFuncGetParamInfo": 12040,
    "cuModuleEnumerateFunctions": 12040,
    "cuModuleGetFunctionCount": 12040,
    "cuCtxRecordEvent": 12050,
    "cuCtxWaitEvent": 12050,
}
_TYPES = {"float": "f4", "double": "f8", "int": "i4", "unsigned int": "i4", "bool": "i1"}


def environment(folder, sources=(), version=13000, **settings):
    """The variables with which a worker takes the double, which can run the kernels of `sources`.

    Each setting becomes a variable CUDA_DOUBLE_NAME: gpus, exclusive, maps_memory, needs_file.
    """
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    parts = ["devices", "execution", "memory", "simulation"]
    objects = [compiled(_SOURCES / f"{part}.cc", "-c") for part in parts]
    emulator = [path for path in sorted(_EMULATOR.glob("*.cc")) if not path.stem.endswith("_test")]
    objects += [compiled(path, "-c", "-O1") for path in emulator]
    hidden = "".join(f"{name}; " for name, since in _SINCE.items() if since > version)
    exports = folder / "exports"
    exports.write_text(f"{{ global: cu*; local: {hidden}*; }};")
    link = ["-shared", "-Wl,-soname,libcuda.so.1", f"-Wl,--version-script={exports}"]
    _run("clang++", *link, *objects, "-o", folder / "libcuda.so.1")
    shutil.copy(compiled(_SOURCES / "nvml.cc", "-shared"), folder / "libnvidia-ml.so.1")
    twins = [_add_twin(Path(source), folder) for source in [_RIG_KERNELS, *sources]]
    (folder / "twins.txt").write_text("".join(twins))

    # Workers hold a GPU by its UUID, machine-wide.
    settings = {"folder": folder, "version": version, "serial": random.getrandbits(31), **settings}
    variables = {f"CUDA_DOUBLE_{name.upper()}": str(value) for name, value in settings.items()}
    return {"LD_LIBRARY_PATH": str(folder), "CUDA_VISIBLE_DEVICES": "0,1,2,3", **variables}


def compiled(source, *flags, text=None):
    """What the host's compiler makes of a file, or of `text` in its place. It is cached."""
    text = text or source.read_text()
    folders = {_SOURCES, _EMULATOR, source.parent}
    headers = [path for folder in folders for path in [*folder.glob("*.h"), *folder.glob("*.cuh")]]
    key = repr([str(TOOLCHAIN), flags, text, [header.read_text() for header in sorted(headers)]])
    output = _CACHE / hashlib.sha256(key.encode()).hexdigest()
    if not output.exists():
        _CACHE.mkdir(parents=True, exist_ok=True)
        partial = output.with_suffix(f".{os.getpid()}")
        compile_to(partial, source, *flags, text=text)
        partial.rename(output)
    return output


def compile_to(output, source, *flags, text=None):
    folders = [ROOT, source.parent, TOOLCHAIN / "targets/x86_64-linux/include"]
    includes = [f"-I{folder}" for folder in folders]
    command = ["-std=c++20", "-fPIC", *includes, *flags, "-xc++", "-", "-o", output]
    _run("clang++", *command, text=text or source.read_text())


def _add_twin(source, folder):
    """Returns its lines of the index: library, symbol, plain name and each parameter's type."""
    # With C++ linkage a kernel's symbol tells its parameters.
    text = re.sub(r'extern "C" (?=__global__)', "", source.read_text())
    dynamic = r"\1* \2 = (\1*)twin_thread.dynamic_shared;"
    text = re.sub(r"extern __shared__ ([\w ]+) (\w+)\[\];", dynamic, text)
    flags = ["-shared", "-O1", "-w", "-include", str(_SOURCES / "twin.h")]
    if source != _RIG_KERNELS:
        flags += ["-fsanitize=alignment", "-fsanitize-trap=alignment"]
    library = compiled(source, *flags, text=text)
    shutil.copy(library, folder)

    listing = ["--dynamic", "--defined-only", "--no-sort", "--just-symbol-name", library]
    symbols, names = _run("llvm-nm", *listing), _run("llvm-nm", "--demangle", *listing)
    lines = []
    for symbol, name in zip(symbols.splitlines(), names.splitlines(), strict=True):
        if signature := re.search(r"(\w*)\(([^()]*)\)$", name):
            types = [_TYPES.get(type_, "i8") for type_ in signature[2].split(", ") if type_]
            lines.append(" ".join([library.name, symbol, signature[1] or "-", *types]) + "\n")
    return "".join(lines)


def _run(tool, *arguments, text=None):
    command = [TOOLCHAIN / "bin" / tool, *arguments]
    return subprocess.run(command, input=text, stdout=subprocess.PIPE, text=True, check=True).stdout
