"""A faulty kernel gets the status on the simulator that it would on a CPU."""

from pathlib import Path

from tests.harness import KERNELS, Farm, statuses
from tests.harness.kernels import CLANG, MATMUL, NAIVE, compile_c
from tests.hexagon.kernels import HEXAGON, VECTORS, copying, judge_c
from tests.verdicts.judge import Case
from tests.verdicts.samples import expected_verdicts

SYSTEM_CALL = r"""
static int SystemCall(int number, int a, const char* b) {
  register int r0 __asm__("r0") = a;
  register const char* r1 __asm__("r1") = b;
  register int r2 __asm__("r2") = 0;
  register int r6 __asm__("r6") = number;
  __asm__ volatile("trap0(#1)" : "+r"(r0) : "r"(r1), "r"(r2), "r"(r6) : "memory");
  return r0;
}"""


def test_every_sample_gets_its_status(simulator: Farm) -> None:
    # There is no such header. The next test makes the same call without it.
    expected = [
        (name, "build_error", "sys/socket.h") if name == "opens_socket.c" else (name, *verdict)
        for name, *verdict in expected_verdicts()
    ]
    # Only the endless one gets a short limit, which a busy host could make any other miss.
    expected.sort(key=lambda line: line[1] == "timeout")
    *files, endless = (KERNELS / name for name, *_ in expected)
    flags = "--op", "matmul:m=128,n=128,k=128", "--memory", "128M", *HEXAGON
    rows = simulator("run", *files, *flags, "--timeout", "60s").expect(1)
    rows += simulator("run", endless, *flags, "--timeout", "1s").expect(1)

    assert [(row["name"], row["status"]) for row in rows] == [line[:2] for line in expected]
    for row, (_, status, named) in zip(rows, expected, strict=True):
        assert named in row["message"]
        assert row["checked"] or status != "ok"


def test_faults_are_named(simulator: Farm) -> None:
    secret = simulator.write("secret", "")
    recurses = "int Deep(int n) { volatile char a[4096]; a[0] = n; return Deep(n + 1) + a[0]; }"
    cases = {
        "socket": Case(
            copying("SystemCall(198, 2, (char*)1)", SYSTEM_CALL),
            "forbidden",
            "kernel made the system call socket",
        ),
        "opens_a_file": Case(
            copying(f'assert(SystemCall(56, -100, "{secret}") == -13)', SYSTEM_CALL)
        ),
        "far_store": Case(
            copying("y[1 << 20] = 1"), "bad_write", "wrote past the end of argument 1"
        ),
        "far_vector_store": Case(
            copying('__asm__ volatile("vmem(%0) = v0" : : "r"(x - (1 << 20)))'),
            "bad_write",
            "wrote before the start of argument 0",
        ),
        "far_load": Case(copying("y[0] = x[1 << 20]"), "crash", "read past the end of argument 0"),
        "unused_far_load": Case(copying("((volatile int32_t*)x)[1 << 20]"), "crash", "it read"),
        "null_store": Case(copying("*(volatile int*)8 = 0"), "crash", "wrote at 0x8"),
        "null_call": Case(copying("void (*volatile f)(void) = 0; f(); y[0]++"), "crash", "kernel"),
        "in_the_library": Case(
            copying("void* volatile to = 0; memset(to, 0, x[0]); y[0]++"),
            "crash",
            "in memset, called from kernel",
        ),
        "overflows": Case(copying("Deep(0)", recurses), "crash", "overflowed its stack of 64 MiB"),
        "divides": Case(copying("volatile int zero = 0; y[0] /= zero"), "crash", "SIGFPE"),
        "traps": Case(copying("if (x[0]) __builtin_trap()"), "crash", "SIGABRT"),
        "no_instruction": Case(copying('__asm__ volatile(".word 0x6fffffff")'), "crash", "SIGILL"),
        "asserts": Case(copying("assert(x[0] < 0)"), "crash", "SIGABRT"),
        "uses_up_the_heap": Case(
            copying("for (;;) *(volatile char*)malloc(1 << 28) = 0"), "out_of_memory", "heap"
        ),
        "fails_to_prepare": Case(copying(before="void kernel_prepare() { abort(); }"), "crash"),
        "spoils_a_register": Case(copying('__asm__ volatile("r16 = add(r16, #9)")'), "crash"),
        "spoils_the_last": Case(copying('__asm__ volatile("r27 = add(r27, #9)")'), "crash"),
        "thread_local": Case(copying("n++", "_Thread_local int n;"), "load_error", "thread-local"),
        "no_entry": Case("void other(void) {}", "load_error", "Its functions: other"),
    }
    rows = judge_c(simulator, cases, *VECTORS)
    assert "x[0] < 0" in rows["asserts"]["output"]
    assert "without restoring r16" in rows["spoils_a_register"]["output"]
    assert rows["no_entry"]["message"].endswith("other")


def test_a_reference_runs_on_the_simulator(simulator: Farm) -> None:
    reference = simulator.write("reference.c", copying())
    cases = {"right": Case(copying()), "wrong": Case(copying("y[63]++"), "wrong_result", "63")}
    rows = judge_c(simulator, cases, *VECTORS, "--reference", str(reference))
    assert rows["right"]["checked"]


def test_prebuilt_files(simulator: Farm) -> None:
    source = "void kernel(const int* x, int* y) { for (int i = 0; i < 64; i++) y[i] = x[i] / 3; }"

    def for_hexagon(name: str, cpu: str) -> Path:
        flags = "--no-default-config", "--target=hexagon", f"-mcpu=hexagon{cpu}", "-c"
        return compile_c(source, simulator.folder / name, *flags, cc=CLANG)

    good = for_hexagon("good.o", "v66")
    damaged = simulator.folder / "damaged.o"
    damaged.write_bytes(good.read_bytes()[:100])
    files = good, for_hexagon("new.o", "v81"), compile_c(source, simulator.folder / "cpu.o", "-c")
    rows = simulator("run", *files, damaged, *VECTORS).expect(1)
    assert statuses(rows) == ["ok", "load_error", "load_error", "build_error"]
    assert "built for hexagonv81" in rows[1]["message"]
    assert "another machine" in rows[2]["message"]


def test_a_compiler_that_is_not_clang_is_refused(simulator: Farm) -> None:
    gcc = simulator.write("gcc", "#!/bin/sh\necho 'gcc 12'")
    gcc.chmod(0o755)
    outcome = simulator("run", NAIVE, *MATMUL, *HEXAGON, "--cc", gcc)
    assert outcome.code == 2
    assert "name a clang" in outcome.stderr
