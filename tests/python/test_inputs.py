"""Every kind of input and option reaches the farm, and a bad one gets its cause."""

import dataclasses
import re

import numpy as np
import pytest

import kdyno
from kdyno import In, InOut, Input, Out, Scalar, Source
from tests.harness import KERNELS
from tests.harness.kernels import CLANG, compile_c
from tests.python.kernels import VECTORS, quick, scale

MATMUL = [In("f32:128x128"), In("f32:128x128"), Out("f32:128x128")]


def run(client, *inputs):
    return [future.result() for future in client.run(inputs)]


def test_files_are_checked_against_a_reference(client):
    names = ["tiled.c", "drops_last_term.c", "syntax_error.c", "null_store.c"]
    inputs = [Input(KERNELS / name, MATMUL, reference=KERNELS / "naive.c") for name in names]
    good, wrong, broken, crashed = results = run(client, *inputs)

    assert [r.name for r in results] == names
    assert [r.status for r in results] == ["ok", "wrong_result", "build_error", "crash"]
    assert good.ok
    assert good.checked
    assert good.time_s > 0
    assert good.target["kind"] == "llvm"
    assert wrong.time_s is None
    assert wrong.mismatch.argument == 2
    assert "syntax_error.c:3" in broken.message
    assert "SIGSEGV" in crashed.message


def test_sweeps_and_plain_inputs_keep_their_order(client):
    sweep = {"defines": {"A": [1, 2], "B": range(1, 3)}, "reference": scale("2"), "number": 1}
    results = run(
        client,
        Input(scale("A * B", "product.c"), VECTORS, **sweep),
        quick("between.c"),
        Input(scale("A + B", "sum.c"), VECTORS, **sweep),
        Input(scale("A", "none.c"), VECTORS, defines={"A": []}),
    )
    assert [(r.name, r.ok) for r in results] == [
        ("product.c A=1 B=1", False),
        ("product.c A=1 B=2", True),
        ("product.c A=2 B=1", True),
        ("product.c A=2 B=2", False),
        ("between.c", True),
        ("sum.c A=1 B=1", True),
        ("sum.c A=1 B=2", False),
        ("sum.c A=2 B=1", False),
        ("sum.c A=2 B=2", False),
    ]


def test_a_sweep_leaves_prebuilt_files_single(client, tmp_path):
    library = compile_c(scale().text, tmp_path / "libscale.so", "-shared", cc=CLANG)
    sweep = {"defines": {"A": [1, 2]}, "number": 1}
    inputs = [Input(kernel, VECTORS, **sweep) for kernel in (scale("A"), library, scale("A"))]
    names = [result.name for result in run(client, *inputs)]
    assert names == ["scale.c A=1", "scale.c A=2", library.name, "scale.c A=1", "scale.c A=2"]


@pytest.mark.parametrize(
    "x",
    [
        np.arange(64, dtype=np.float32).reshape(8, 8),
        np.arange(64, dtype=np.float32).reshape(8, 8).T,
        np.arange(128, dtype=">f4")[::2],
    ],
    ids=["plain", "transposed", "strided and big-endian"],
)
def test_arrays_arrive_in_row_major_order(client, x):
    kernel = scale("i")
    right = x * np.arange(64, dtype=np.float32).reshape(x.shape)
    wrong = right.copy()
    wrong.flat[9] += 100
    inputs = [Input(kernel, [In(x), Out(expect=y)]) for y in (right, wrong)]
    passed, failed = run(client, *inputs)

    assert (passed.status, passed.checked) == ("ok", True)
    assert failed.mismatch.index == np.unravel_index(9, x.shape)
    assert (failed.mismatch.actual, failed.mismatch.count) == (right.flat[9], 1)


def test_scalars_in_outs_and_cpp(client):
    kernel = Source(
        'extern "C" void axpy(long n, float a, bool add, const float* x, float* y) {'
        "  for (auto i = 0L; add && i < n; i++) y[i] += a * *x;"
        "}",
        "axpy.cc",
    )
    y = np.arange(5, dtype=np.float32)
    scalars = [Scalar("i64", np.int64(5)), Scalar("f32", -0.5), Scalar("bool", True)]
    tensors = [In(np.array(4, np.float32)), InOut(y, expect=y - 2)]
    [result] = run(client, Input(kernel, scalars + tensors, entry="axpy"))
    assert (result.status, result.checked) == ("ok", True), result.message


def test_build_options(client, tmp_path):
    library = compile_c("int one(void) { return 1; }", tmp_path / "libone.so", "-shared", cc=CLANG)
    (tmp_path / "one.h").write_text("int one(void);")
    kernel = Source('#include "one.h"\n' + scale("one() + FLAG + BARE + sizeof(WORDS)").text)
    one = Input(
        kernel,
        VECTORS,
        include_dirs=str(tmp_path),
        libs=[library],
        cflags=["-DFLAG=10", '-DWORDS="a b"'],
        defines={"BARE": None},
        reference=Source(scale("16").text.replace("kernel", "truth")),
        reference_entry="truth",
        build_timeout=100,
    )
    [result] = run(client, one)
    assert (result.status, result.checked) == ("ok", True), result.message
    assert "-DFLAG=10" in result.build.flags


def test_timing_options(client):
    options = {"number": 3, "repeat": 2, "alloc_repeat": 2, "flush_cache": True, "threads": 1}
    fixed, cold = run(
        client, Input(scale(), VECTORS, **options), Input(scale(), VECTORS, cold=True)
    )
    assert (fixed.method.timing, fixed.method.calls_per_sample) == ("fixed", 3)
    assert len(fixed.samples_s) == 4
    assert (cold.method.timing, cold.method.cold) == ("adaptive", True)


def test_tolerances_and_limits(client):
    nearly = Input(scale("2.01f"), VECTORS, reference=scale("2"))
    results = run(
        client,
        nearly,
        dataclasses.replace(nearly, rtol=0.01, atol=0),
        Input(KERNELS / "endless_loop.c", MATMUL, timeout=0.2),
        Input(KERNELS / "endless_loop.c", MATMUL, timeout="200ms"),
        Input(KERNELS / "leaks_memory.c", MATMUL, memory=64 << 20),
        quick(target={"kind": "llvm"}, labels={"rack": "none"}, queue_timeout=0),
    )
    statuses = ["wrong_result", "ok", "timeout", "timeout", "out_of_memory", "no_worker"]
    assert [result.status for result in results] == statuses


def test_input_has_every_option_of_the_command_line(farm):
    flags = set(re.findall(r"--[a-z-]+", farm.plain("run", "--help").stdout))
    fields = {"--" + field.name.replace("_", "-") for field in dataclasses.fields(Input)}
    kernels = {"--schedule", "--seed"}
    arguments = {"--in", "--out", "--inout", "--scalar", "--expect"}
    plural = {"--lib", "--label"}
    of_the_call = {"--coordinator", "--data", "--detach", "--json", "--help"}
    assert flags - fields == kernels | arguments | plural | of_the_call


def test_results_have_the_fields_of_the_command_line(client, farm):
    results = run(client, quick(), Input(scale("3"), VECTORS, reference=scale("2")))
    for result, row in zip(results, farm("wait", *(r.id for r in results)).rows, strict=True):
        assert_holds(dataclasses.asdict(result), row)
    [worker], [row] = client.workers(), farm("workers").expect(0)
    assert_holds(dataclasses.asdict(worker), row)


def test_sources_go_by_their_names(client):
    good, broken = run(client, Input(scale("2"), VECTORS), Input(scale("oops"), VECTORS))
    assert (good.name, broken.name) == ("scale.c", "scale.c")
    assert re.search(r"^scale\.c:1", broken.message, re.MULTILINE)


def test_a_source_compares_with_a_library(client, tmp_path):
    library = compile_c(scale().text, tmp_path / "libscale.so", "-shared", cc=CLANG)
    assert client.compare(Input(scale(), VECTORS), Input(library, VECTORS)).speedup > 0


def test_a_missing_file_harms_no_other_candidate(client):
    missing, good = run(client, Input("no/such.c", VECTORS), quick())
    assert (missing.name, missing.status, good.status) == ("such.c", "build_error", "ok")
    assert "no/such.c" in missing.message


@pytest.mark.parametrize(
    ("wrong", "cause"),
    [
        (Input(scale(), [In("f33:64")]), "f33"),
        (Input(scale(), [In(np.zeros(4, np.complex64))]), "c8"),
        (Input(scale(), [np.zeros(4)]), "kdyno.In"),
        (Input(scale(), [Out(np.zeros(4))]), "expect"),
        (Input(scale(), VECTORS, target="llvm -numcores=4"), "num-cores"),
        (Input(scale(), VECTORS, timeout="soon"), "soon"),
        ("scale.c", "kdyno.Input"),
    ],
)
def test_a_wrong_call_queues_nothing(client, farm, wrong, cause):
    before = farm("jobs").expect(0)
    with pytest.raises(kdyno.InputError, match=cause):
        client.run([quick(), wrong])
    assert farm("jobs").expect(0) == before


def test_an_empty_batch(client):
    assert client.run([]) == []


def assert_holds(ours, theirs):
    if isinstance(theirs, dict):
        for name, value in theirs.items():
            assert_holds(ours[name], value)
    else:
        assert (list(ours) if isinstance(ours, tuple) else ours) == pytest.approx(theirs)
