"""The AArch64 worker's archive, under QEMU, on a farm whose other programs are x86-64's."""

import errno
import functools
import os
import re
import signal
import struct
import subprocess
from pathlib import Path

import psutil
import pytest

import kdyno
from tests.harness import KERNELS, PROGRAMS, ROOT, Farm, Process, statuses
from tests.harness.kernels import CLANG, DOUBLES, MATMUL, NAIVE, TILED, VECTORS, compile_c
from tests.harness.manual import block_with
from tests.harness.schedules import PARALLEL, WORKLOAD
from tests.system import seccomp
from tests.verdicts import test_loading as loading

PAGE = "docs/arm.md"
TOOLCHAIN = Path(os.environ["KDYNO_TOOLCHAIN"])
SYSROOT = TOOLCHAIN / "aarch64-conda-linux-gnu/sysroot"
QEMU = TOOLCHAIN / "bin/qemu-execve-aarch64"
UNDER_QEMU = os.environ | {"QEMU_EXECVE": str(QEMU), "QEMU_LD_PREFIX": str(SYSROOT)}
GCC = "aarch64-linux-gnu-gcc"
ARM = ("--target", "aarch64-linux-gnu")


def shell(script, folder, env=None):
    command = ["bash", "-euc", script]
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


@pytest.fixture(scope="module")
def packed(tmp_path_factory):
    """A folder like a checkout's, in which the archive has been made."""
    folder = tmp_path_factory.mktemp("checkout")
    (folder / "dev").symlink_to(ROOT / "dev")
    command = block_with(PAGE, "./dev package").replace("aarch64 ", "aarch64 --output dist ", 1)
    env = dict(os.environ)
    if not (ROOT / ".build/aarch64").exists():
        env.pop("KDYNO_NO_BUILD", None)
    done = shell(command, folder, env)
    assert done.stdout.strip() == command.split()[-1]
    assert "needs glibc 2.34 or later" in done.stderr
    return folder


@pytest.fixture(scope="module")
def farm(packed, tmp_path_factory):
    """A coordinator whose one worker is started as the manual says."""
    with Farm(tmp_path_factory.mktemp("farm")) as farm:
        script = block_with(PAGE, "QEMU_EXECVE").replace("127.0.0.1:50051", farm.address)
        worker = Process(["bash", "-euc", script], packed, farm.env | {"KDYNO_NO_BUILD": "1"})
        try:
            worker.await_condition(farm.worker_names, "the emulated worker to join")
            yield farm
        finally:
            programs = psutil.Process(worker.pid).children() if worker.poll() is None else []
            os.killpg(worker.pid, signal.SIGTERM)
            worker.stop()
            psutil.wait_procs(programs, timeout=10)


@pytest.fixture
def unpacked(farm, packed):
    (tree,) = packed.glob("kdyno-worker-*")
    return tree


def assert_checked_and_simulated(rows):
    assert rows
    for row in rows:
        assert row["checked"]
        assert row["simulated"]
        assert row["time_s"] > 0
        assert "packets" not in row
        assert row["target"]["mtriple"] == "aarch64-linux-gnu"
        assert row["device_model"].startswith("emulated ")


def test_the_worker_describes_the_emulated_cpu(farm):
    (worker,) = farm("workers").expect(0)
    assert worker["device_model"] == "emulated Arm 0x41/0xd0b (cortex-a76)"
    assert worker["target"]["mcpu"] == "cortex-a76"
    assert "+dotprod" in worker["target"]["mattr"]
    assert "+sve" not in worker["target"]["mattr"]
    assert not worker["sandboxed"]


@pytest.mark.parametrize(
    "flags",
    [
        (),
        ARM,
        (*ARM, "--cc", GCC),
        (*ARM, "--cold"),
        ("--target", "raspberry-pi/4b-aarch64", "--threads", 1),
    ],
    ids=["bare", "triple", "gcc", "cold", "tag"],
)
def test_a_cross_compiled_kernel_is_checked_and_simulated(farm, flags):
    rows = farm("run", TILED, *MATMUL, "--reference", NAIVE, *flags).expect(0)
    assert_checked_and_simulated(rows)


def test_a_generated_kernel_is_checked_and_simulated(farm):
    schedule = farm.write("parallel.json", PARALLEL)
    threads = min(2, farm("workers").expect(0)[0]["target"]["num-cores"])
    rows = farm("run", schedule, "--op", WORKLOAD, "--threads", threads).expect(0)
    assert_checked_and_simulated(rows)


def test_the_manuals_run_and_tuning_say_that_they_are_simulated(farm):
    env = farm.env | {"PATH": f"{PROGRAMS}:{os.environ['PATH']}"}
    printed = shell(block_with(PAGE, "kdyno tune"), ROOT, env).stdout
    assert re.search(r"blocked\.c .* yes +simulated\n", printed)
    assert printed.count("Times are simulated") == 2
    assert "packets" not in printed
    assert_checked_and_simulated(farm("best", "matmul:m=32,n=32,k=32", *ARM).expect(0))
    # No other machine's user is given it.
    assert farm("best", "matmul:m=32,n=32,k=32", "--target", "x86_64-linux-gnu").code != 0


def test_a_comparison_is_simulated(farm):
    (row,) = farm("compare", NAIVE, TILED, *MATMUL).expect(0)
    assert row["simulated"]
    assert row["a"]["simulated"]
    assert row["b"]["simulated"]


def test_python_sees_that_it_is_simulated(farm):
    source = farm.write("doubles.c", DOUBLES)
    with kdyno.connect(farm.address) as client:
        (future,) = client.run([kdyno.Input(source, [kdyno.In("f32:64"), kdyno.Out("f32:64")])])
        result = future.result()
    assert result.ok
    assert result.simulated
    assert not result.packets


def test_each_faulty_kernel_gets_its_status(farm):
    table = [line.split("\t") for line in (KERNELS / "expected.tsv").read_text().splitlines()[1:]]
    # Nothing forbids a socket here, and the hang has a test of its own.
    table = [row for row in table if row[1] not in ("forbidden", "timeout")]
    files = (KERNELS / file for file, _, _ in table)
    rows = farm("run", *files, *MATMUL, "--reference", NAIVE, "--memory", "512M").expect(1)
    assert statuses(rows) == [status for _, status, _ in table]
    for row, (_, status, words) in zip(rows, table, strict=True):
        assert words in row["message"]
        assert row.get("simulated") or status == "build_error"


def test_a_hang_times_out(farm):
    rows = farm("run", KERNELS / "endless_loop.c", *MATMUL, "--timeout", "3s").expect(1)
    assert statuses(rows) == ["timeout"]


@pytest.mark.parametrize(
    ("statement", "status", "words"),
    [
        ("y[1 << 20] = 1;", "bad_write", "SIGSEGV in kernel: it wrote past the end of argument 1"),
        ("*y = x[1 << 20];", "crash", "SIGSEGV in kernel: it read past the end of argument 0"),
        ("void (*volatile f)(void) = 0; f(); *y = 1;", "crash", "SIGSEGV in kernel"),
        ("__builtin_trap();", "crash", "SIGTRAP in kernel: a trap"),
        ('__asm__(".inst 0x04bf5020");', "crash", "an instruction that this CPU lacks"),  # SVE's.
    ],
)
def test_a_crash_is_explained(farm, statement, status, words):
    source = farm.write("faulty.c", f"void kernel(const float* x, float* y) {{ {statement} }}")
    (row,) = farm("run", source, *VECTORS).expect(1)
    assert row["status"] == status
    assert words in row["message"]


def test_cxx_with_its_library_and_openmp(farm):
    source = """
        #include <cmath>
        #include <vector>
        void kernel(const float* x, float* y) {
          const std::vector<float> copy(x, x + 64);
          #pragma omp parallel for
          for (int i = 0; i < 64; i++) y[i] = std::exp(copy[i]);
        }"""
    plain = """
        #include <math.h>
        void kernel(const float* x, float* y) { for (int i = 0; i < 64; i++) y[i] = expf(x[i]); }"""
    farm.write("plain.c", plain)
    farm.write("threads.cc", source)
    flags = ("--reference", "plain.c", "--cc", GCC, "--cflags=-fopenmp")
    assert_checked_and_simulated(farm("run", "threads.cc", *VECTORS, *flags).expect(0))
    assert_checked_and_simulated(farm("run", "threads.cc", *VECTORS, *flags[:2]).expect(0))


def test_objects_are_linked_and_called_as_on_x86(farm, monkeypatch):
    monkeypatch.setattr(loading, "compile_c", functools.partial(compile_c, cc=GCC))
    monkeypatch.setattr(loading, "CLANG", GCC)
    for abi in loading.TVM_ENTRIES:
        loading.test_tvms_conventions_in_an_archive_and_in_a_library(farm, abi)
    loading.test_the_objects_of_an_archive_use_one_another(farm)
    loading.test_an_object_runs_its_constructors_and_catches_its_exceptions(farm)
    loading.test_an_object_that_cannot_be_linked_says_what_to_do(farm)
    loading.test_libraries_load_in_any_order(farm)
    loading.test_more_arguments_than_fit_in_registers(farm)


def test_a_kernel_that_needs_a_newer_c_library_is_told_so(farm):
    source = "#include <stdlib.h>\nvoid kernel(const float* x, float* y) { *y = arc4random(); }"
    (row,) = farm("run", farm.write("recent.c", source), *VECTORS, "--cc", GCC).expect(1)
    assert row["status"] == "load_error"
    assert "no newer than the worker's, 2.34" in row["message"]


def test_an_x86_object_is_refused_by_name(farm):
    built = compile_c(DOUBLES, farm.folder / "x86.o", "-c", cc=CLANG)
    (row,) = farm("run", built, *VECTORS).expect(1)
    assert "built for another machine, x86_64, and this worker is aarch64" in row["message"]


def test_a_farm_of_both_kinds_builds_for_each(farm):
    native = farm.start_worker()
    try:
        run = ("run", TILED, *MATMUL, "--reference", NAIVE)
        assert_checked_and_simulated(farm(*run, *ARM).expect(0))
        (row,) = farm(*run, "--target", "x86_64-linux-gnu").expect(0)
        assert row["worker"] == native.name
        assert "simulated" not in row
        rows = farm(*run, "-D", "UNUSED=1,2,3,4").expect(0)
        assert len({row["device_model"] for row in rows}) == 1
    finally:
        native.stop()


def test_the_archives_command_is_only_the_worker(unpacked):
    def call(*words):
        command = [QEMU, unpacked / "bin/kdyno", *words]
        return subprocess.run(command, env=UNDER_QEMU, capture_output=True, text=True)

    refused = call("--json", "run", "worker")
    assert refused.returncode == 2
    assert "cannot run 'run': this archive holds only the worker" in refused.stderr
    assert "--allow-unconfined" in call("--data", "somewhere", "worker", "--help").stdout
    assert call("--version").stdout == f"kdyno {unpacked.name.split('-')[2]}\n"
    unconfined = call("worker", "--coordinator", "127.0.0.1:1")
    assert unconfined.returncode == 2
    assert "lacks Landlock" in unconfined.stderr


def test_every_binary_loads_with_any_page_size_and_names_no_folder_of_this_machine(unpacked):
    binaries = [*unpacked.glob("bin/*"), *unpacked.glob("lib/kdyno/*")]
    assert len(binaries) > 3
    for binary in binaries:
        content = binary.read_bytes()
        machine, table, count = struct.unpack_from("<18xH12xQ16xH", content)
        assert machine == 183, binary
        for index in range(count):
            kind, offset, address = struct.unpack_from("<I4xQQ", content, table + 56 * index)
            assert kind != 1 or (address - offset) % 65536 == 0, binary
        assert os.fsencode(TOOLCHAIN.parent) not in content, binary


def test_the_archive_has_its_licences(unpacked):
    folder = unpacked / "share/doc/kdyno/third_party"
    names = re.findall(r"^(\S+) \d", (folder / "INDEX").read_text(), re.M)
    assert {"libgrpc", "libseccomp2", "llvm-22-dev", "libffi"} <= set(names)
    assert all(any((folder / name).iterdir()) for name in names)


def test_the_seccomp_program_has_the_right_verdict_for_aarch64s_numbers(unpacked, tmp_path):
    sources = "source tools/workspace.sh; source tools/cross.sh"
    build = f"build_for_aarch64 {tmp_path}/built //worker/sandbox:print_filter"
    shell(f"ROOT=$PWD; {sources}; {build}", ROOT)
    command = [QEMU, "-E", f"LD_LIBRARY_PATH={unpacked}/lib/kdyno", tmp_path / "built/print_filter"]
    printed = subprocess.check_output(command, env=UNDER_QEMU, text=True)
    program = [tuple(map(int, line.split())) for line in printed.splitlines()]

    def verdicts(names, *arguments):
        text = "#include <asm/unistd.h>\n" + " ".join(f"__NR_{name}" for name in names.split())
        expanded = subprocess.check_output([GCC, "-E", "-P", "-"], input=text, text=True)
        numbers = dict(zip(names.split(), map(int, expanded.split()), strict=True))
        return {name: seccomp.verdict(program, n, *arguments) for name, n in numbers.items()}

    def check(verdict, names, *arguments):
        assert verdicts(names, *arguments) == dict.fromkeys(names.split(), verdict)

    # What glibc calls there for open, stat, poll, pause, dup2, rename, alarm and the like.
    check(seccomp.ALLOW, "openat newfstatat fstat ppoll pselect6 dup3 pipe2 renameat setitimer")
    check(seccomp.ALLOW, "faccessat readlinkat mkdirat unlinkat prlimit64 getrusage getdents64")
    check(seccomp.ALLOW, "read write close mmap mprotect munmap brk futex rseq set_robust_list")
    check(seccomp.ALLOW, "sendmsg recvmsg rt_sigreturn rt_sigprocmask clock_gettime exit_group")
    check(seccomp.TRAP, "socket connect execve execveat ptrace mount bpf unshare io_uring_setup")
    check(seccomp.ERRNO | errno.ENOSYS, "clone3 openat2")
    check(seccomp.ALLOW, "clone", 0x3D0F00)  # pthread_create's flags.
    check(seccomp.TRAP, "clone", signal.SIGCHLD)  # A fork.
    check(seccomp.TRAP, "kill tgkill", 1)
    check(seccomp.ALLOW, "prctl", 51)  # PR_SVE_GET_VL.
    check(seccomp.TRAP, "prctl", 4)  # PR_SET_DUMPABLE.
    assert seccomp.verdict(program, 3, architecture=0x40000028) == seccomp.KILL  # 32-bit Arm's.
