"""Objects, archives and TVM's calling conventions, through stand-ins written in C."""

import subprocess
import tarfile

import pytest

from tests.harness import statuses
from tests.harness.kernels import CLANG, CORES, compile_c
from tests.verdicts.doubling import ARGUMENTS, WORK, and_also, kernel

THREADS = min(len(CORES), 2)

# What code from either release of TVM shares: a parallel loop with a barrier and a workspace.
TVM_BODY = """
#include <stdint.h>
typedef struct {
  float* data; int device[2], ndim; uint8_t code, bits; uint16_t lanes; int64_t* shape; } Tensor;
typedef struct { void* sync; int32_t count; } Env;
int (*__TVMBackendParallelLaunch)(int (*)(int, Env*, void*), void*, int);
int (*__TVMBackendParallelBarrier)(int, Env*);
void* (*__TVMBackendAllocWorkspace)(int, int, uint64_t, int, int);
int (*__TVMBackendFreeWorkspace)(int, int, void*);
typedef struct { float *x, *y, *staged; double factor; } Job;

static int task(int id, Env* env, void* data) {
  Job* job = data;
  for (int i = id; i < 1000; i += env->count) job->staged[i] = job->factor * job->x[i];
  if (env->count != THREADS || __TVMBackendParallelBarrier(id, env)) return -1;
  for (int i = 999 - id; i >= 0; i -= env->count) job->y[i] = job->staged[i];
  return 0;
}
static int fits(Tensor* t) {
  return t->ndim == 1 && t->shape[0] == 1000 && t->code == 2 && t->bits == 32; }
static int run(Tensor* x, Tensor* y, double factor) {
  Job job = {x->data, y->data, __TVMBackendAllocWorkspace(1, 0, 4000, 2, 32), factor};
  if (((uintptr_t)job.staged | (uintptr_t)job.x | (uintptr_t)job.y) % 64) return -1;
  return __TVMBackendParallelLaunch(task, &job, 0) | __TVMBackendFreeWorkspace(1, 0, job.staged);
}
"""
TVM_ENTRIES = {
    "ffi": """
        typedef struct { int32_t type, zero; union { Tensor* tensor; double real; }; } Any;
        void TVMFFIErrorSetRaisedFromCStrParts(const char*, const char**, int32_t);
        int __tvm_ffi_main(void* self, const Any* a, int32_t count, Any* result) {
          if (count == 3 && a[0].type == 7 && a[2].type == 3 && fits(a[0].tensor))
            return run(a[0].tensor, a[1].tensor, a[2].real);
          const char* parts[] = {"x has the ", "wrong shape"};
          TVMFFIErrorSetRaisedFromCStrParts("ValueError", parts, 2);
          return -1; }""",
    "0.19": """
        typedef union { Tensor* tensor; double real; } Value;
        void (*__TVMAPISetLastError)(const char*);
        const char __tvm_main__[] = "default_function";
        int default_function(Value* a, int* types, int count, Value* out, int* type, void* _) {
          if (count == 3 && types[0] == 7 && types[2] == 2 && fits(a[0].tensor))
            return run(a[0].tensor, a[1].tensor, a[2].real);
          __TVMAPISetLastError("Assert fail: x has the wrong shape");
          return -1; }""",
}


def pack(path, *objects):
    with tarfile.open(path, "w:gz") as archive:
        for number, member in enumerate(objects):
            archive.add(member, f"lib{number}.o")
    return path


def run_checked(farm, *files_and_flags):
    reference = farm.write("reference.c", kernel(WORK))
    return farm("run", *ARGUMENTS, "--reference", reference, *files_and_flags).rows


@pytest.mark.parametrize("abi", TVM_ENTRIES)
def test_tvms_conventions_in_an_archive_and_in_a_library(farm, abi):
    source = f"#define THREADS {THREADS}\n{TVM_BODY}{TVM_ENTRIES[abi]}"
    files = [
        pack(farm.folder / "tvm.tar", compile_c(source, farm.folder / "tvm.o", "-c")),
        compile_c(source, farm.folder / "tvm.so", "-shared"),
    ]
    rows = run_checked(farm, *files, "--scalar", "f32=2", "--threads", THREADS)
    assert statuses(rows) == ["ok", "ok"]

    rows = farm("run", *files, "--in", "f32:999", "--out", "f32:1000", "--scalar", "f32=2").rows
    assert statuses(rows) == ["load_error", "load_error"]
    assert "x has the wrong shape" in rows[0]["message"]


def test_the_objects_of_an_archive_use_one_another(farm):
    first = kernel(WORK.replace("2 * x[i]", "scale(x[i])"), "float scale(float); float factor = 2;")
    second = "extern float factor; float scale(float v) { return factor * v; }"
    objects = [
        compile_c(text, farm.folder / f"{n}.o", "-c") for n, text in enumerate((first, second))
    ]
    assert statuses(run_checked(farm, pack(farm.folder / "both.tar", *objects))) == ["ok"]


def test_an_object_runs_its_constructors_and_catches_its_exceptions(farm):
    source = farm.write(
        "object.cc",
        f"""#include <stdexcept>\n#include <string>
        static const std::string kName(100, 'x');
        void kernel(float* x, float* y) {{
          try {{ throw std::length_error(kName); }}
          catch (const std::exception&) {{ if (kName.size() == 100) {WORK} }} }}""",
    )
    built = farm.folder / "object.o"
    subprocess.run([CLANG, "-O2", "-fPIC", "-c", source, "-o", built], check=True)
    assert statuses(run_checked(farm, built)) == ["ok"]


def test_an_object_that_cannot_be_linked_says_what_to_do(farm):
    sources = {
        "thread_local": and_also("calls++;", "_Thread_local int calls;"),
        "undefined": and_also("pack();", "void pack(void);"),
    }
    objects = [compile_c(text, farm.folder / f"{name}.o", "-c") for name, text in sources.items()]
    rows = run_checked(farm, *objects)
    assert statuses(rows) == ["load_error", "load_error"]
    assert "-shared" in rows[0]["message"]
    assert "undefined symbol pack" in rows[1]["message"]


def test_libraries_load_in_any_order(farm):
    outer = compile_c(
        "float inner(float); float outer(float v) { return inner(v); }",
        farm.folder / "libouter.so",
        "-shared",
    )
    inner = compile_c(
        "float inner(float v) { return 2 * v; }", farm.folder / "libinner.so", "-shared"
    )
    source = farm.write(
        "uses.c", kernel(WORK.replace("2 * x[i]", "outer(x[i])"), "float outer(float);")
    )
    assert statuses(run_checked(farm, source, "--lib", outer, "--lib", inner)) == ["ok"]


def test_more_arguments_than_fit_in_registers(farm):
    types = {"i32": "int", "f32": "float", "f64": "double", "u8": "unsigned char"}
    scalars = list(enumerate(list(types) * 8))
    parameters = "".join(f", {types[dtype]} p{n}" for n, dtype in scalars)
    all_right = " && ".join(f"p{n} == {n}" for n, _ in scalars)
    source = farm.write(
        "many.c", f"void kernel(float* x, float* y{parameters}) {{ if ({all_right}) {WORK} }}"
    )
    flags = [f"--scalar={dtype}={n}" for n, dtype in scalars]
    assert statuses(run_checked(farm, source, *flags)) == ["ok"]
