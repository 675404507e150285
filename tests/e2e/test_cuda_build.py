"""CUDA source on the client, with the real NVRTC, nvcc and ptxas. Nothing runs."""

import json
import subprocess
from pathlib import Path

import grpc
import pytest
from google.protobuf import json_format

import kdyno
from kdyno.v1 import runner_pb2, runner_pb2_grpc
from tests.cuda.building import SM_80, build, machine_code, request
from tests.harness import ROOT, statuses
from tests.tvm.fake_worker import FakeWorker

EXAMPLES = ROOT / "examples/cuda"
LAUNCH = ("--grid", "1", "--block", "32")
FILL = "__global__ void kernel(float* x) { x[threadIdx.x] = 1; }"
HOST_CODE = """
#include <cstdio>
template <int kValue> __global__ void fill(float* x) { *x = kValue; }
#define GLOBAL __global__
GLOBAL void hidden(float* x) { *x = 0; }
void kernel(float* x) { fill<1><<<1, 1>>>(x); }
"""
SPILLS = """
__global__ void kernel(float* x) {
  float values[64];
#pragma unroll
  for (int i = 0; i < 64; ++i) values[i] = x[i * 32 + threadIdx.x];
  __syncthreads();
#pragma unroll
  for (int i = 0; i < 64; ++i) x[i * 32 + threadIdx.x + 1] = values[63 - i] * values[i];
}
"""

needs_toolkit = pytest.mark.skipif(
    not Path("/usr/local/cuda/include/cublas_v2.h").exists(), reason="needs a whole CUDA toolkit"
)


def test_with_no_gpu_it_compiles_and_says_why_nothing_ran(embedded):
    embedded.env["CUDA_VISIBLE_DEVICES"] = ""
    files = embedded.write("good.cu", FILL), embedded.write("bad.cu", FILL.replace(";", ""))
    good, bad = embedded("run", *files, *LAUNCH, "--out=f32:32").expect(1)
    assert statuses([good, bad]) == ["no_worker", "build_error"]
    assert "cuda" in good["message"]
    assert good["build"]["compiler"].startswith("NVRTC")
    assert 'bad.cu(1): error: expected a ";"' in bad["message"]


def test_a_sweep_sets_the_instance_and_the_launch(embedded):
    flags = ["-D", "N=1024", "-D", "TILE=8,64", "--entry", "matmul<TILE*1>"]
    launch = ["--grid", "N/TILE,N/TILE", "--block", "TILE,TILE", "--shared", "2*TILE*TILE*4"]
    reference = ["--reference", EXAMPLES / "naive.cu", "--reference-entry", "kernel"]
    arguments = [EXAMPLES / "tiled.cu", *flags, *launch, *reference, "--reference-shared=0", *SM_80]
    small, large = request(embedded, *arguments, code=1)["inputs"]
    extents = {"grid": ["128", "128"], "block": ["8", "8"]}
    assert small["kernel"]["launch"] == {**extents, "shared_bytes": "512"}
    assert small["kernel"]["entry"] == "_Z6matmulILi8EEvPKfS1_Pf"
    assert b".text._Z6matmulILi8EEvPKfS1_Pf" in machine_code(embedded, small["kernel"])
    assert small["check"]["reference"]["launch"] == extents
    assert "has 4096 threads" in large["kernel"]["build"]["error"]


def test_nvcc_takes_host_code_and_only_kernels_get_a_launch(embedded):
    file = embedded.write("host.cu", HOST_CODE)
    entries = ["-D", "ENTRY=kernel,fill<2>,hidden", "--entry", "ENTRY"]
    library, instance, hidden = build(embedded, file, *entries, *LAUNCH, *SM_80)
    assert library["build"]["compiler"].startswith("nvcc")
    assert "launch" not in library
    assert b".nv_fatbin" in machine_code(embedded, library)
    assert b".text._Z4fillILi2EEvPf" in machine_code(embedded, instance)
    assert "launch" in instance
    assert (hidden["entry"], "launch" in hidden) == ("_Z6hiddenPf", True)


def test_nvcc_takes_over_for_the_hosts_headers(embedded):
    [kernel] = build(
        embedded, embedded.write("k.cu", "#include <cstdio>\n" + FILL), *LAUNCH, *SM_80
    )
    assert kernel["build"]["compiler"].startswith("nvcc")
    assert kernel["entry"] == "_Z6kernelPf"


@needs_toolkit
def test_cublas_is_linked_and_stays_behind(embedded):
    [kernel] = build(embedded, EXAMPLES / "cublas.cu", *SM_80)
    assert b"libcublas.so" in machine_code(embedded, kernel)
    assert "libraries" not in kernel


@needs_toolkit
def test_cublas_is_linked_through_a_header_and_only_where_it_is_called(embedded):
    embedded.write("gemm.cuh", (EXAMPLES / "cublas.cu").read_text())
    calls = embedded.write("calls.cu", '#include "gemm.cuh"')
    plain = embedded.write("plain.cu", '#include <vector>\nextern "C" void kernel(float*) {}')
    kernels = build(embedded, calls, plain, *SM_80)
    assert [b"libcublas.so" in machine_code(embedded, one) for one in kernels] == [True, False]


@needs_toolkit
def test_without_the_toolchain_it_takes_the_machines_nvrtc(embedded):
    del embedded.env["KDYNO_TOOLCHAIN"]
    text = "#include <cuda/std/cstdint>\n#include <mma.h>\n" + FILL
    arguments = [embedded.write("k.cu", text), *LAUNCH, *SM_80]
    [kernel] = build(embedded, *arguments)
    assert kernel["build"]["compiler"].startswith("NVRTC")
    assert (kernel["entry"], kernel["build"]["spill_bytes"]) == ("_Z6kernelPf", "0")
    assert build(embedded, *arguments, "--build-timeout=1us") == [kernel]


def test_the_cache_follows_headers_and_keeps_what_ptxas_said(embedded):
    embedded.write("value.cuh", "#define VALUE 1")
    text = '#define HEADER "value.cuh"\n#include HEADER\n' + FILL.replace("1;", "VALUE;")
    arguments = [embedded.write("k.cu", text), *LAUNCH, *SM_80]
    first = build(embedded, *arguments)
    # Nothing compiles in a microsecond.
    assert build(embedded, *arguments, "--build-timeout=1us") == first
    embedded.write("value.cuh", "#define VALUE 2")
    [late] = build(embedded, *arguments, "--build-timeout=1us", code=1)
    assert "raise --build-timeout" in late["build"]["error"]
    assert build(embedded, *arguments)[0]["artifact"] != first[0]["artifact"]


def test_spills_are_counted(embedded):
    arguments = [embedded.write("k.cu", SPILLS), *LAUNCH, *SM_80]
    [roomy] = build(embedded, *arguments)
    [tight] = build(embedded, *arguments, "--cflags=--maxrregcount=24")
    assert int(roomy["build"]["spill_bytes"]) == 0 < int(tight["build"]["spill_bytes"])


def test_a_c_reference_is_for_any_cpu_of_the_workers_host(embedded):
    reference = embedded.write("r.c", "void kernel(float* x) { *x = 1; }")
    arguments = [embedded.write("k.cu", FILL), *LAUNCH, "--reference", reference]
    target = ["--target=nvidia/jetson-orin-nano", "--cflags=--use_fast_math"]
    [one] = request(embedded, *arguments, *target)["inputs"]
    built = one["check"]["reference"]
    assert built["on_cpu"]
    assert "launch" not in built
    assert "--target=aarch64-linux-gnu" in built["build"]["flags"]
    assert not any("cortex" in flag for flag in built["build"]["flags"])


def test_the_launch_is_the_references_if_no_candidate_takes_one(embedded):
    reference = ["--reference", embedded.write("k.cu", FILL)]
    [one] = request(embedded, embedded.write("k.so", ""), *reference, *LAUNCH, *SM_80)["inputs"]
    assert "launch" not in one["kernel"]
    assert one["check"]["reference"]["launch"]["block"] == ["32"]


def test_ptx_passes_as_it_is_and_its_launch_is_swept(embedded):
    nvcc = f"{embedded.env['KDYNO_TOOLCHAIN']}/bin/nvcc"
    source = embedded.write("k.cu", FILL)
    subprocess.check_call([nvcc, "-ptx", "-arch=sm_75", source], cwd=embedded.folder)
    inputs = request(embedded, "k.ptx", "-D", "B=32,64", "--block=B")["inputs"]
    assert [one["kernel"]["launch"]["block"] for one in inputs] == [["32"], ["64"]]
    assert inputs[0]["placement"]["target"] == "cuda"
    assert machine_code(embedded, inputs[0]["kernel"]) == (embedded.folder / "k.ptx").read_bytes()
    [kernel] = build(embedded, "k.ptx", code=1)
    assert "give --grid and --block" in kernel["build"]["error"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--grid=N/4"], "N has no value"),
        (["--block=2048"], "from 1 to 1024"),
        ([*LAUNCH, *SM_80, "--shared=164K"], "sm_80 allows from 0 to 166912"),
        (["--target=llvm -mcpu=znver3"], "is built for cuda targets"),
        ([ROOT / "examples/matmul/naive.c"], "is for a CPU"),
    ],
)
def test_wrong_calls(embedded, arguments, cause):
    outcome = embedded("build", embedded.write("k.cu", FILL), *arguments)
    assert (outcome.code, outcome.stdout) == (2, "")
    assert cause in outcome.stderr


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"launch": {"block": [64, 64]}}, "4096 threads"),
        ({"launch": {"shared_bytes": 1 << 20}}, "sm_80 allows"),
        ({"launch": {"grid": [0]}}, "each from 1"),
        ({"launch": None, "device_code": "cubin"}, "device_code is 'cubin'"),
        ({"launch": None, "on_cpu": True}, "on_cpu is for a reference"),
    ],
)
def test_the_coordinator_refuses_what_the_client_would(farm, change, cause):
    [built] = farm("build", farm.write("k.cu", FILL), *LAUNCH, *SM_80).expect(0)
    built["inputs"][0]["kernel"].update(change)
    with grpc.insecure_channel(farm.address, [("grpc.enable_http_proxy", 0)]) as channel:
        run = runner_pb2_grpc.RunnerServiceStub(channel).Run
        with pytest.raises(grpc.RpcError, match=cause):
            run(json_format.Parse(json.dumps(built), runner_pb2.RunRequest()))


def test_python_builds_for_the_workers_gpu_and_its_limits(empty_farm):
    one = kdyno.Input(
        kdyno.Source(FILL, "fill.cu"),
        [kdyno.Out("f32:32")],
        defines={"KIB": [64, 100]},
        grid=1,
        block=(16, "1+1"),
        shared="KIB*1024",
    )
    with (
        FakeWorker(empty_farm, "gpu", target={"kind": "cuda", "arch": "sm_86"}) as worker,
        kdyno.connect(empty_farm.address) as farm,
    ):
        fits, too_large = (future.result() for future in farm.run([one]))
    assert fits.ok
    assert "-arch=sm_86" in worker.inputs[0].kernel.build.flags
    assert list(worker.inputs[0].kernel.launch.block) == [16, 2]
    assert too_large.status == "build_error"
    assert "sm_86 allows" in too_large.message
