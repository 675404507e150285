"""Building for workers of another architecture. tests/system/test_arm.py runs what is built."""

import base64
import os
import shutil

import pytest

from tests.harness.kernels import CLANG, DOUBLES, VECTORS

BOARD = ("--target", "aarch64-linux-gnu -mcpu=cortex-a76")
EXP = "#include <math.h>\nvoid kernel(const float* x, float* y) { *y = expf(*x); }"
EM_AARCH64 = 183


@pytest.fixture
def tools(embedded):
    """An empty folder, for a PATH with nothing but what a test puts there."""
    folder = embedded.folder / "tools"
    folder.mkdir()
    return folder


def away(tools):
    """The variables of an installed kdyno."""
    return {"PATH": tools, "KDYNO_TOOLCHAIN": "/nonexistent"}


def script(path, commands):
    path.write_text(f"#!/bin/sh\n{commands}\n")
    path.chmod(0o755)
    return path


def build(cli, source, *flags, **variables):
    return cli("build", cli.write("k.c", source), *VECTORS, *BOARD, *flags, **variables)


def test_the_checkouts_clang_has_the_c_library(embedded):
    (request,) = build(embedded, EXP).expect(0)
    (library,) = (base64.b64decode(artifact["data"]) for artifact in request["artifacts"])
    assert int.from_bytes(library[18:20], "little") == EM_AARCH64
    assert b"libm.so.6" in library


def test_a_cross_gcc_is_found_by_its_name(embedded, tools):
    answers = '[ "$1" = --version ] || [ "$1" = -dumpmachine ] && echo aarch64-linux-gnu && exit'
    script(tools / "aarch64-linux-gnu-gcc", f'{answers}\necho "called with $*"; exit 1')
    outcome = build(embedded, DOUBLES, **away(tools))
    assert "called with -O3" in outcome.stdout
    assert "-march=armv8-a+crc+lse+rdma+rcpc+fp16+dotprod" in outcome.stdout


def test_with_no_compiler_the_error_says_which_to_install(embedded, tools):
    outcome = build(embedded, DOUBLES, **away(tools))
    outcome.expect(2)
    assert "install aarch64-linux-gnu-gcc, or name a cross compiler with --cc" in outcome.stderr


def test_a_gcc_for_another_architecture_is_refused(embedded, tools):
    gcc = script(tools / "gcc", "echo x86_64-linux-gnu")
    outcome = build(embedded, DOUBLES, "--cc", gcc)
    outcome.expect(2)
    assert "builds for x86_64, and the target is aarch64" in outcome.stderr


def test_a_clang_without_libraries_builds_what_needs_none(embedded, tools):
    # The empty root hides any cross GCC's files that this machine has.
    script(tools / "clang", f'exec {CLANG} --sysroot={tools} --gcc-toolchain={tools} "$@"')
    (tools / "ld.lld").symlink_to(shutil.which("ld.lld", path=os.path.dirname(CLANG)))
    (request,) = build(embedded, f"#include <stdint.h>\n{DOUBLES}", **away(tools)).expect(0)
    assert request["artifacts"]
    outcome = build(embedded, EXP, **away(tools))
    assert "'math.h' file not found" in outcome.stdout
    assert "has no C or C++ library for aarch64" in outcome.stdout
