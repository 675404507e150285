"""Builds TVM's CUDA artifacts for tests/gpu/run, on a machine that has TVM and needs no GPU."""

import argparse
import functools
import json
import shutil
from pathlib import Path

from .checks import Check, Skipped
from .machine import DIST, KERNELS
from .verdicts import expect

COMMAND = "./dev python -m tests.gpu.tvm_artifacts"
C_TYPES = {"f16": "_Float16", "f32": "float"}


def tvm_artifact(folder, form, machine):
    """Each is a square matmul. Against another product, the same artifact must be wrong."""
    if not (folder / "index.json").exists():
        raise Skipped(f"{folder} has no artifacts: build them with `{COMMAND}`")
    index = json.loads((folder / "index.json").read_text())
    arch = machine.farm()["target"]["arch"]
    if form in ("ptx", "cubin") and index["arch"] != arch:
        raise Skipped(f"it was built for {index['arch']}: run `{COMMAND} --arch {arch}`")

    a, b, c = index["tensors"][f"{form}.tar"]
    dtype, shape = a.split(":")
    run = ("run", folder / f"{form}.tar", "--in", a, "--in", b, "--out", c)
    reference = ("--reference", KERNELS / "matmul.c", "--reference-entry", "kernel")
    defines = ("-D", f"N={shape.split('x')[0]}", "-D", f"INPUT={C_TYPES[dtype]}")
    expect(machine.kdyno(*run, *reference, *defines), "ok")
    expect(machine.kdyno(*run, *reference, *defines, "-D", "SCALE=2"), "wrong_result")


def tvm_checks(folder):
    forms = ("cubin", "ptx", "source", "wmma")
    return [Check(f"tvm_{form}", functools.partial(tvm_artifact, folder, form)) for form in forms]


def build(folder, arch):
    from tests.tvm.cuda_artifacts import TENSORS, cuda_artifacts

    shutil.copytree(cuda_artifacts(arch), folder, dirs_exist_ok=True)
    folder.chmod(0o755)
    (folder / "index.json").write_text(json.dumps({"arch": arch, "tensors": TENSORS}) + "\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(COMMAND, description=__doc__)
    parser.add_argument("--arch", default="sm_90", help="of the GPU (default: sm_90)")
    parser.add_argument("--output", type=Path, default=DIST / "tvm", help="(default: dist/tvm)")
    options = parser.parse_args()
    build(options.output, options.arch)
    print(options.output)
