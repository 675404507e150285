"""`kdyno emit`, and the compiler's process behind it."""

import shutil
import socket
import subprocess

import pytest

from tests.harness import PROGRAMS
from tests.harness.schedules import PARALLEL, REFUSED, WORKLOAD

ARM = "llvm -mtriple=aarch64-linux-gnu -mcpu=neoverse-n1"
SQUARE = "matmul:m=128,n=128,k=128"


def text(cli, *args):
    [row] = cli("emit", *args).expect(0)
    return row["text"]


@pytest.mark.parametrize(
    ("format", "mark"),
    [("loops", "for "), ("llvm", "@kernel("), ("asm", "kernel:"), ("steps", "vectorize(")],
)
def test_each_format_is_printed_with_no_coordinator(embedded, format, mark):
    [row] = embedded("emit", WORKLOAD, "--format", format).expect(0)
    assert (row["workload"], row["format"]) == (WORKLOAD, format)
    assert "mcpu" in row["target"]
    assert mark in row["text"]
    assert embedded.plain("emit", WORKLOAD, "--format", format).stdout == row["text"]
    assert not embedded.data.exists()


@pytest.mark.parametrize(
    ("target", "has", "lacks"),
    [
        ("llvm -mcpu=x86-64", "%xmm", "%ymm"),
        ("llvm -mcpu=haswell", "%ymm", "%zmm"),
        ("llvm -mcpu=skylake-avx512", "%zmm", "fmla"),
        (ARM, "fmla", "%xmm"),
    ],
)
def test_the_target_decides_the_instructions(embedded, target, has, lacks):
    assembly = text(embedded, SQUARE, "--target", target, "--format", "asm")
    assert has in assembly
    assert lacks not in assembly


def test_only_several_threads_call_the_pool(embedded):
    flags = WORKLOAD, "--schedule", embedded.write("s.json", PARALLEL), "--format", "llvm"
    assert "kdyno_parallel_for" not in text(embedded, *flags)
    assert "kdyno_parallel_for" in text(embedded, *flags, "--threads", "2")
    assert "kdyno_parallel_for" in text(embedded, *flags, "--target", "llvm -num-cores=2")


def test_a_seed_names_a_schedule_and_its_trace_gives_the_same_code(embedded):
    drawn = [text(embedded, SQUARE, "--seed", str(seed)) for seed in range(4)]
    assert len(set(drawn)) > 1
    saved = embedded.write("s.json", text(embedded, SQUARE, "--seed", "3", "--format", "trace"))
    assert text(embedded, SQUARE, "--schedule", saved) == drawn[3]


def test_a_replay_tells_the_loops(embedded):
    flags = "--schedule", embedded.write("s.json", PARALLEL), "--format", "replay"
    [replay] = embedded("emit", WORKLOAD, *flags).expect(0)
    assert [loop["name"] for loop in replay["stages"][0]["loops"]] == ["c.i", "c.j0", "c.k", "c.j1"]


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        ((), "WORKLOAD is missing"),
        ((WORKLOAD, WORKLOAD), "one workload"),
        (("matmull:m=1",), "'matmul'"),
        (("absent.op:m=1",), "absent.op"),
        ((WORKLOAD, "--format", "wasm"), "loops, llvm, asm"),
        ((WORKLOAD, "--format", "asm", "--export", "out"), "--export"),
        ((WORKLOAD, "--format", "replay"), "needs --schedule"),
        ((WORKLOAD, "--seed=-1"), "--seed"),
        ((WORKLOAD, "--threads", "0"), "--threads"),
        ((WORKLOAD, "--target", "llvm -mtriple=arm64-apple-macos", "--export", "out"), "Linux"),
        ((WORKLOAD, "--target", "llvm -mcpu=skylak"), "skylake"),
        ((WORKLOAD, "--entry", "../x", "--export", "out"), "not a C identifier"),
        ((WORKLOAD, "--schedule", "absent.json"), "absent.json"),
        ((WORKLOAD, "--schedule", "damaged.json"), "damaged.json"),
        ((WORKLOAD, "--schedule", "refused.json", "--export", "out"), "c.nothing"),
    ],
)
def test_a_wrong_call_gets_its_cause(embedded, args, cause):
    embedded.write("damaged.json", PARALLEL[:-9])
    embedded.write("refused.json", REFUSED)
    outcome = embedded("emit", *args)
    assert outcome.expect(2) == []
    assert cause in outcome.stderr
    assert not (embedded.folder / "out").exists()


def test_a_missing_compiler_is_named(tmp_path):
    alone = shutil.copy(PROGRAMS / "kdyno", tmp_path)
    done = subprocess.run([alone, "emit", WORKLOAD], capture_output=True, text=True)
    assert done.returncode == 2
    assert "kdyno-compiler is missing" in done.stderr


def test_the_compiler_ends_when_its_parents_end_of_the_channel_closes():
    ours, theirs = socket.socketpair()
    with theirs, subprocess.Popen([PROGRAMS / "kdyno-compiler"], stdin=theirs) as compiler:
        with ours:
            assert ours.recv(1) == b"\0"
        assert compiler.wait(timeout=60) == 0
