"""CUDA artifacts that TVM builds with no GPU: matmuls of order 64, c = a b.

With no driver, TVM leaves source in its .tar. The PTX and cubin forms are made from that one: nvcc
compiles the source, and the result takes its place in the module.
"""

import hashlib
import importlib.metadata
import io
import os
import shutil
import struct
import subprocess
import tarfile
import tempfile
from pathlib import Path
from unittest import mock

from tests.harness import ROOT

SIZE = 64
_F32, _F16 = f"f32:{SIZE}x{SIZE}", f"f16:{SIZE}x{SIZE}"
# By file: a, b and c.
TENSORS = {
    "source.tar": (_F32, _F32, _F32),
    "ptx.tar": (_F32, _F32, _F32),
    "cubin.tar": (_F32, _F32, _F32),
    "wmma.tar": (_F16, _F16, _F32),
}


def cuda_artifacts(arch="sm_90"):
    """A folder with the files of TENSORS. Only the first call imports TVM."""
    key = Path(__file__).read_text() + importlib.metadata.version("apache-tvm")
    cache = ROOT / ".build/tvm-candidates" / hashlib.sha256(key.encode()).hexdigest()[:16]
    sources = _made(cache / "sources", _build_sources)

    def fill(folder):
        shutil.copytree(sources, folder, dirs_exist_ok=True)
        for form in ("ptx", "cubin"):
            _compile_into(folder / f"{form}.tar", sources / "source.tar", form, arch)

    return _made(cache / arch, fill)


def _made(folder, fill):
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        incoming = Path(tempfile.mkdtemp(dir=folder.parent))
        fill(incoming)
        incoming.rename(folder)
    return folder


def _build_sources(folder):
    import tvm

    target = tvm.target.Target({"kind": "cuda", "arch": "sm_75"})
    for name, module in (("source.tar", _plain()), ("wmma.tar", _wmma())):
        with mock.patch.dict(os.environ, TVM_COMPILE_FORCE_FALLBACK="1"):
            tvm.tirx.build(module, target).export_library(str(folder / name))


def _plain():
    from tvm import s_tir, te

    a, b = (te.placeholder((SIZE, SIZE), name=name) for name in "AB")
    k = te.reduce_axis((0, SIZE), "k")
    c = te.compute(a.shape, lambda i, j: te.sum(a[i, k] * b[k, j], axis=k), "C")
    schedule = s_tir.Schedule(te.create_prim_func([a, b, c]))
    i, j, _ = schedule.get_loops("C")
    schedule.bind(i, "blockIdx.x")
    schedule.bind(j, "threadIdx.x")
    return schedule.mod


def _wmma():
    """One warp for each 16x16 tile. TVM's library of tensor intrinsics is too slow to import."""
    import tvm
    from tvm.script import tirx as T

    @T.prim_func(s_tir=True)
    def main(
        a: T.Buffer((64, 64), "float16"),
        b: T.Buffer((64, 64), "float16"),
        c: T.Buffer((64, 64), "float32"),
    ):
        for i in T.thread_binding(4, "blockIdx.y"):
            for j in T.thread_binding(4, "blockIdx.x"):
                for _lane in T.thread_binding(32, "threadIdx.x"):
                    with T.sblock("tile"):
                        T.reads(a[0:64, 0:64], b[0:64, 0:64])
                        T.writes(c[0:64, 0:64])
                        x = T.sblock_alloc_buffer((16, 16), "float16", scope="wmma.matrix_a")
                        y = T.sblock_alloc_buffer((16, 16), "float16", scope="wmma.matrix_b")
                        z = T.sblock_alloc_buffer((16, 16), "float32", scope="wmma.accumulator")
                        T.tvm_fill_fragment(z.data, 16, 16, 16, 0, T.float32(0))
                        for k in range(4):
                            T.tvm_load_matrix_sync(
                                x.data,
                                16,
                                16,
                                16,
                                0,
                                a.access_ptr("r", offset=i * 1024 + k * 16),
                                64,
                                "row_major",
                            )
                            T.tvm_load_matrix_sync(
                                y.data,
                                16,
                                16,
                                16,
                                0,
                                b.access_ptr("r", offset=k * 1024 + j * 16),
                                64,
                                "row_major",
                            )
                            T.tvm_mma_sync(z.data, 0, x.data, 0, y.data, 0, z.data, 0)
                        T.tvm_store_matrix_sync(
                            z.data,
                            16,
                            16,
                            16,
                            0,
                            c.access_ptr("w", offset=i * 1024 + j * 16),
                            64,
                            "row_major",
                        )

    return tvm.IRModule({"main": main})


def _string(data):
    return struct.pack("<Q", len(data)) + data


def _compile_into(path, source_tar, form, arch):
    """The layout is in core/artifact/tvm_cuda_module.h."""
    tools = Path(os.environ["KDYNO_TOOLCHAIN"], "bin")
    with tarfile.open(source_tar) as archive:
        host, device = (archive.extractfile(name).read() for name in ("lib0.o", "devc.o"))
    # The module's kind, and then its format, are both "cuda".
    before, sized, rest = device.split(_string(b"cuda"), 2)
    tree = before[before.index(struct.pack("<4Q", 3, 0, 1, 1)) :]
    rest = rest[: struct.unpack("<Q", sized)[0] - len(_string(b"cuda"))]
    at = next(i for i in range(len(rest)) if rest[i:] == _string(rest[i + 8 :]))
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "k.cu").write_bytes(rest[at + 8 :])
        nvcc = [tools / "nvcc", f"-{form}", f"-arch={arch}", "k.cu", "-o", "code"]
        subprocess.check_call(nvcc, cwd=folder)
        module = _string(form.encode()) + rest[:at] + _string((folder / "code").read_bytes())
        blob = _string(tree + _string(b"cuda") + _string(module))
        array = ",".join(map(str, blob))
        (folder / "devc.c").write_text(
            f"const unsigned char __tvm_ffi__library_bin[] = {{{array}}};"
        )
        subprocess.check_call([tools / "clang", "-fPIC", "-c", "devc.c"], cwd=folder)
        with tarfile.open(path, "w:gz") as archive:
            member = tarfile.TarInfo("lib0.o")
            member.size = len(host)
            archive.addfile(member, io.BytesIO(host))
            archive.add(folder / "devc.o", "devc.o")
