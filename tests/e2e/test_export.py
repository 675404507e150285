"""C programs, linked with what `kdyno emit --export` writes."""

import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

from tests.harness import PROGRAMS, ROOT
from tests.harness.kernels import CC, CLANG
from tests.harness.schedules import PARALLEL, WORKLOAD, K, M, N

TOOLCHAIN = Path(CLANG).parents[1]
ARM_ROOT = TOOLCHAIN / "aarch64-conda-linux-gnu/sysroot"
ARM_CC = (
    *(CLANG, "--no-default-config", "--target=aarch64-linux-gnu", f"--sysroot={ARM_ROOT}"),
    *("-fuse-ld=lld", "-nostdlib", ARM_ROOT / "usr/lib64/Scrt1.o", "-lc"),
)
QEMU = TOOLCHAIN / "bin/qemu-execve-aarch64", "-L", ARM_ROOT

MATMUL = f"""
#include <dirent.h>
#include <stdio.h>
#include <string.h>
static _Alignas(64) float a[{M}][{K}], b[{K}][{N}], c[{M}][{N}];
static int Threads(void) {{
  int count = -2;
  DIR* tasks = opendir("/proc/self/task");
  while (readdir(tasks)) ++count;
  closedir(tasks);
  return count;
}}
static int IsRight(void (*matmul)(const float*, const float*, float*)) {{
  for (int i = 0; i < {M * K}; ++i) a[i / {K}][i % {K}] = i % 7 - 3;
  for (int i = 0; i < {K * N}; ++i) b[i / {N}][i % {N}] = i % 5 - 2;
  memset(c, 0xff, sizeof c);
  matmul(*a, *b, *c);
  for (int i = 0; i < {M * N}; ++i) {{
    float sum = 0;
    for (int k = 0; k < {K}; ++k) sum += a[i / {N}][k] * b[k][i % {N}];
    if (c[i / {N}][i % {N}] != sum) return 0;
  }}
  return 1;
}}
"""
CALLS_IT = """
#include "out/kernel.h"
int main(void) {
  int before = Threads(), right = IsRight(kernel);
  printf("%d %d", right, Threads() - before);
}
"""
USER_OP = """
# This would end a comment */ or start one /* in C??/
input int: f32[m]
class[i] = exp(int[i])
"""


def export(cli, *flags, workload=WORKLOAD, folder="out"):
    [row] = cli("emit", workload, *flags, "--export", folder).expect(0)
    return row["files"]


def on_threads(cli, threads):
    return "--schedule", cli.write("parallel.json", PARALLEL), "--threads", str(threads)


def run_c(cli, main, *inputs, cc=(CC,), runner=()):
    source = cli.write("main.c", MATMUL + main)
    subprocess.run([*cc, source, *inputs, "-o", "main"], cwd=cli.folder, check=True)
    return subprocess.check_output([*runner, "./main"], cwd=cli.folder, text=True, timeout=120)


@pytest.mark.parametrize("file", ["out/kernel.o", "out/libkernel.so"])
@pytest.mark.parametrize("threads", [1, 3])
def test_a_c_program_gets_right_values(embedded, file, threads):
    export(embedded, *on_threads(embedded, threads))
    only_libc = "-nodefaultlibs", "-lc", "-Wl,--fatal-warnings"
    assert run_c(embedded, CALLS_IT, file, *only_libc) == f"1 {threads - 1}"


@pytest.mark.parametrize("file", ["out/kernel.o", "out/libkernel.so"])
def test_so_does_one_on_aarch64(embedded, file):
    export(embedded, *on_threads(embedded, 3), "--target", "llvm -mtriple=aarch64-linux-gnu")
    assert run_c(embedded, CALLS_IT, file, cc=ARM_CC, runner=QEMU) == "1 2"


def test_an_export_tells_whether_this_machine_can_run_it(embedded):
    def mismatches(target):
        [row] = embedded("emit", WORKLOAD, "--target", target, "--export", "out").expect(0)
        return row["host_mismatches"]

    assert mismatches("llvm -num-cores=999") == []
    [reason] = mismatches("llvm -mcpu=neoverse-n1")
    assert "aarch64" in reason


def test_it_needs_no_compiler_and_the_library_only_libc(embedded):
    embedded.env["PATH"] = ""
    del embedded.env["KDYNO_TOOLCHAIN"]
    files = export(embedded, *on_threads(embedded, 2), folder="a/b")
    assert files == ["a/b/kernel.h", "a/b/kernel.o", "a/b/libkernel.so"]
    assert sorted(os.listdir(embedded.folder / "a/b")) == [Path(file).name for file in files]
    command = TOOLCHAIN / "bin/llvm-readelf", "--dynamic", "--dyn-syms", embedded.folder / files[2]
    listing = subprocess.check_output(command, text=True)
    assert re.findall(r"NEEDED.*\[(.*)\]", listing) == ["libc.so.6"]
    assert re.findall(r"(?:GLOBAL|WEAK) +\w+ +\d+ (\w+)", listing) == ["kernel"]


@pytest.mark.parametrize("target", ["llvm -mcpu=x86-64", "llvm -mtriple=aarch64-linux-gnu"])
@pytest.mark.parametrize(
    "workload",
    [
        "matmul:m=5,n=9,k=3,dtype=f16",
        "matmul:m=5,n=9,k=3,dtype=bf16",
        "softmax:m=3,n=9",
        "layer_norm:m=3,n=9,dtype=f64",
    ],
)
def test_a_plain_processor_needs_no_library_of_arithmetic(embedded, target, workload):
    # The link refuses a call of anything but the C library.
    assert len(export(embedded, "--target", target, workload=workload)) == 3


def test_the_library_survives_fork_and_dlclose(embedded):
    export(embedded, *on_threads(embedded, 3))
    main = """
    #include <dlfcn.h>
    #include <stdlib.h>
    #include <sys/wait.h>
    #include <unistd.h>
    int main(void) {
      int right = 0, status;
      for (int i = 0; i < 10; ++i) {
        void* library = dlopen("out/libkernel.so", RTLD_NOW);
        right += IsRight(dlsym(library, "kernel"));
        if (fork() == 0) exit(i % 2 && !(IsRight(dlsym(library, "kernel")) && Threads() == 3));
        right += wait(&status) > 0 && status == 0;
        dlclose(library);
      }
      while (Threads() > 1) usleep(1000);
      printf("%d", right);
    }
    """
    assert run_c(embedded, main, "-ldl", "-pthread") == "20"


def test_kernels_in_one_program_share_a_pool(embedded):
    for entry in ("first", "second"):
        export(embedded, *on_threads(embedded, 3), "--entry", entry)
    main = """
    #include "out/first.h"
    #include "out/second.h"
    int main(void) {
      int right = IsRight(first) + IsRight(second);
      printf("%d %d", right, Threads());
    }
    """
    assert run_c(embedded, main, "out/first.o", "out/second.o") == "2 3"


def test_a_users_op_with_awkward_names_and_comments(embedded):
    embedded.write("my.op", USER_OP)
    export(embedded, workload="my.op:m=24")
    header = embedded.folder / "out/kernel.h"
    assert "input  int: f32[24], 96 bytes" in header.read_text()
    for language in (("-xc", "-std=c89"), ("-xc++",)):
        strict = "-Wall", "-Wextra", "-pedantic", "-Werror", "-fsyntax-only"
        subprocess.run([CLANG, *language, *strict, header], check=True)
    main = """
    #include "out/kernel.h"
    int main(void) {
      for (int i = 0; i < 24; ++i) a[i / 19][i % 19] = i / 8.0;
      kernel(*a, *c);
      for (int i = 0; i < 24; ++i) printf("%.9g ", c[0][i]);
    }
    """
    values = np.array(run_c(embedded, main, "out/libkernel.so").split(), float)
    np.testing.assert_allclose(values, np.exp(np.arange(24) / 8), rtol=1e-6)


def test_a_folder_that_cannot_be_written_keeps_what_it_had(embedded):
    embedded.write("file", "")
    (embedded.folder / "out/libkernel.so").mkdir(parents=True)
    old = embedded.write("out/kernel.h", "old")
    for folder, cause in (("file/out", "Not a directory"), ("out", "Is a directory")):
        outcome = embedded("emit", WORKLOAD, "--export", folder)
        assert outcome.expect(2) == []
        assert folder in outcome.stderr
        assert cause in outcome.stderr
    assert old.read_text() == "old"
    assert sorted(os.listdir(old.parent)) == ["kernel.h", "libkernel.so"]


def test_the_commands_in_the_docs(embedded):
    script = re.search(r"```sh\n(.*?)```", (ROOT / "docs/export.md").read_text(), re.DOTALL)[1]
    (embedded.folder / "examples").symlink_to(ROOT / "examples")
    output = subprocess.check_output(
        ["bash", "-ec", script.replace("\ncc ", f"\n{CC} ")],
        cwd=embedded.folder,
        env={**embedded.env, "PATH": f"{PROGRAMS}:{os.environ['PATH']}"},
        text=True,
    )
    assert output.endswith("0 of 4096 values are wrong\n")
