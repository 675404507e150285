"""The limits of parsers and clients: the most passes, and one more is refused with its cause."""

import gzip
import json
import os
import resource
import subprocess
import tarfile
from collections.abc import Callable
from pathlib import Path

import pytest

import kdyno
from tests.harness import PROGRAMS, Farm, Outcome
from tests.harness.kernels import DOUBLES, VECTORS, compile_c
from tests.harness.process import PATIENCE_S

KIB, MIB, GIB = 1 << 10, 1 << 20, 1 << 30
CPU_SECONDS = 30
ADDRESS_SPACE = GIB
SOFTMAX = "softmax:m=2,n=2"
GPU = "--target=cuda -arch=sm_80"


def capped(*args: str) -> Outcome:
    """Runs a command that needs no coordinator, under caps on its memory and processor time."""

    def set_caps() -> None:
        resource.setrlimit(resource.RLIMIT_AS, (ADDRESS_SPACE, ADDRESS_SPACE))
        resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))

    done = subprocess.run(
        [PROGRAMS / "kdyno", *args],
        # Each thread's arena would reserve address space, by the machine's number of cores.
        env={**os.environ, "MALLOC_ARENA_MAX": "1"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        preexec_fn=set_caps,
        timeout=PATIENCE_S,
    )
    return Outcome(done.returncode, done.stdout, done.stderr)


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)


def saved(name: str, text: str, size: int = 0) -> str:
    Path(name).write_text(text.ljust(size))
    return name


def sparse(name: str, size: int) -> str:
    with open(name, "wb") as file:
        file.truncate(size)
    return name


def counting(count: int) -> str:
    return ",".join(map(str, range(count)))


def build(*flags: str) -> list[str]:
    return ["build", saved("k.ptx", ""), GPU, "--block=1", *flags]


def op(text: str, size: int = 0) -> list[str]:
    return ["ops", saved("own.op", f"input x: f32[1]\n{text}", size)]


def sum_of(terms: int) -> str:
    """Balanced, and so shallow."""
    return "1" if terms == 1 else f"({sum_of(terms // 2)}+{sum_of(terms - terms // 2)})"


def with_hosts(depth: int) -> dict[str, object]:
    return {"kind": "llvm", "host": with_hosts(depth - 1)} if depth else {"kind": "llvm"}


def entry_of(size: int) -> list[str]:
    return build("--grid=1", "--entry=E", "-D", "E=" + "k" * (size - len("E")))


def assert_refused(outcome: Outcome, cause: str) -> None:
    assert (outcome.code, outcome.stdout) == (2, ""), outcome.stderr
    assert cause in outcome.stderr


Command = Callable[[int], list[str]]

# The limit, a command that brings so much, and the cause that it gives beyond.
LIMITS: dict[str, tuple[int, Command, str]] = {
    "op's bytes": (64 * KIB, lambda n: op("y = x[0]", n), "the limit for an op is 64 KiB"),
    "op's stages": (
        128,
        lambda n: op("\n".join(f"y{i} = x[0]" for i in range(n))),
        "at most 128 stages",
    ),
    "op's brackets": (100, lambda n: op(f"y = {'(' * (n - 1)}1{')' * (n - 1)}"), "100 levels"),
    "op's chain": (100, lambda n: op("y = " + "+".join("1" * n)), "100 levels"),
    "op's terms": (1000, lambda n: op(f"y = {sum_of(n)}"), "over 2000 terms"),
    "op's dimensions": (12, lambda n: op(f"input z: f32[{'1,' * n}]\ny = 1"), "12 dimensions"),
    "op's extent": (2**31 - 1, lambda n: ["ops", f"softmax:m=1,n={n}"], "limit is 2147483647"),
    "op's elements": (2**20, lambda n: ["ops", f"softmax:m={2**20},n={n}"], "2^40 elements"),
    "list's bytes": (
        4 * MIB,
        lambda n: ["tune", "--dry-run", saved("net.txt", SOFTMAX, n)],
        "the limit for a list of workloads is 4 MiB",
    ),
    "list's workloads": (
        10_000,
        lambda n: [
            "tune",
            "--dry-run",
            saved("net.txt", "".join(f"n{i} {SOFTMAX}\n" for i in range(n))),
        ],
        "net.txt:10001: there are over 10000 workloads",
    ),
    "schedule's bytes": (
        4 * MIB,
        lambda n: ["emit", SOFTMAX, "--schedule", saved("s.json", '{"version": 1}', n)],
        "the limit for a schedule is 4 MiB",
    ),
    "target's bytes": (16 * KIB, lambda n: ["target", "llvm".ljust(n)], "the limit is 16 KiB"),
    "target's hosts": (4, lambda n: ["target", json.dumps(with_hosts(n))], "nested over 4 deep"),
    "launch's length": (
        1000,
        lambda n: build("--grid=" + f"{'(' * 499}1{')' * 499}".ljust(n)),
        "1001 characters, and the limit is 1000",
    ),
    "substitution": (64 * KIB, entry_of, "with the values of -D it takes over 64 KiB"),
    "sweep's candidates": (
        200,
        lambda n: build("--grid=1", "-D", f"M={counting(250)}", "-D", f"N={counting(n)}"),
        "the sweep has over 50000 candidates",
    ),
    "sweep's names": (
        256,
        lambda n: build("--grid=1", *(f"-DN{i}=1" for i in range(n))),
        "257 -D names, and the limit is 256",
    ),
    "tensor's bytes": (2**40, lambda n: build("--grid=1", f"--in=u8:{n}"), "limit of 1 TiB"),
    "tensor's dimensions": (
        32,
        lambda n: build("--grid=1", "--in=u8:" + "x".join("1" * n)),
        "at most 32 dimensions",
    ),
    "arguments": (256, lambda n: build("--grid=1", *["--in=u8:1"] * n), "from 0 to 256"),
}


@pytest.mark.parametrize("name", LIMITS)
def test_the_most_passes_and_one_more_is_refused(name: str) -> None:
    limit, command, cause = LIMITS[name]
    outcome = capped(*command(limit))
    assert outcome.code == 0, outcome.stderr
    assert outcome.stdout
    assert_refused(capped(*command(limit + 1)), cause)


# A file of this size gets as far as its next obstacle, which spares the test gigabytes of memory.
@pytest.mark.parametrize(
    ("name", "limit", "words", "kind", "obstacle"),
    [
        ("x.npy", 4 * GIB, ["build", "k.o", "--in"], "a .npy file is 4 GiB", "does not fit"),
        ("l.so", 4 * GIB, ["build", "k.o", "--lib"], "library is 4 GiB", "does not fit"),
        ("k.cubin", 4 * GIB, ["build", "--grid=0"], "library is 4 GiB", "grid"),
        ("r.jsonl", GIB, ["records", "import"], "a file of records is 1 GiB", "does not fit"),
        (
            "k.c",
            64 * MIB,
            ["build", "--target=llvm -mcpu=x86-64", "--cc=absent"],
            "a source is 64 MiB",
            "absent",
        ),
    ],
)
def test_a_large_file_is_refused_unread(
    name: str, limit: int, words: list[str], kind: str, obstacle: str
) -> None:
    saved("k.o", "")
    assert_refused(capped(*words, sparse(name, limit)), obstacle)
    assert_refused(capped(*words, sparse(name, limit + 1)), kind)


def test_a_file_with_no_end() -> None:
    assert_refused(capped("records", "import", "/dev/zero"), "/dev/zero")


def test_json_that_is_nested_without_end() -> None:
    assert_refused(capped("target", '{"a":' + "[" * 16_000), "not valid JSON")
    nested = saved("nested.json", '{"a":' * 500_000)
    assert_refused(capped("emit", SOFTMAX, "--schedule", nested), "not a trace")
    assert_refused(capped("records", "import", nested), "not a record")


def test_values_that_double_with_each_name() -> None:
    defines = [f"-DN{i}=N{i + 1}+N{i + 1}" for i in range(200)]
    assert_refused(capped(*build("--grid=N0", *defines)), "takes over 64 KiB")


def test_seeds_count_together() -> None:
    seeds = ["--seed=0..49999"] * 1000
    assert_refused(capped("build", "--op", SOFTMAX, *seeds), "over 50000 candidates")


@pytest.mark.parametrize(
    ("defines", "cause"),
    [
        ({"N": range(10**12)}, "over 50000 candidates"),
        ({f"N{i}": (0, 1) for i in range(64)}, "over 50000 candidates"),
        ({"N": range(50_000)}, "too long for a command line"),
    ],
)
def test_a_sweep_from_python(farm: Farm, defines: dict[str, object], cause: str) -> None:
    with kdyno.connect(farm.address) as client, pytest.raises(kdyno.InputError, match=cause):
        client.run([kdyno.Input(kdyno.Source(DOUBLES), defines=defines)])


def header(name: str, size: int) -> bytes:
    member = tarfile.TarInfo(name)
    member.size = size
    return member.tobuf()


def archive(name: str, kernel: bytes, *, size: int, members: int) -> Path:
    """A .tar.gz of `kernel`, a member of zeros that makes up the size, and empty ones."""
    zeros = size - len(kernel)
    mebibytes, rest = divmod(zeros + -zeros % tarfile.BLOCKSIZE, MIB)
    start = header("lib0.o", len(kernel)) + kernel + bytes(-len(kernel) % tarfile.BLOCKSIZE)
    start += header("empty", 0) * (members - 2) + header("zeros", zeros)
    end = bytes(rest + 2 * tarfile.BLOCKSIZE)
    path = Path(name).resolve()
    path.write_bytes(
        gzip.compress(start) + gzip.compress(bytes(MIB)) * mebibytes + gzip.compress(end)
    )
    return path


def test_an_archive(farm: Farm) -> None:
    kernel = compile_c(DOUBLES, Path("k.o"), "-c").read_bytes()
    files = [
        archive("most.tar.gz", kernel, size=512 * MIB, members=10_000),
        archive("large.tar.gz", kernel, size=512 * MIB + 1, members=2),
        archive("many.tar.gz", kernel, size=MIB, members=10_001),
    ]
    caps = "--memory=64M", f"--timeout={CPU_SECONDS}s"
    most, large, many = farm("run", *files, *VECTORS, *caps).expect(1)
    assert [row["status"] for row in (most, large, many)] == ["ok", "load_error", "load_error"]
    assert "expands to over 512 MiB" in large["message"]
    assert "has over 10000 members" in many["message"]


def test_the_client_does_not_expand_an_archive_beyond_the_limit() -> None:
    bomb = Path("bomb.tar.gz")
    bomb.write_bytes(gzip.compress(header("lib0.o", 4 * GIB)) + gzip.compress(bytes(MIB)) * 4096)
    [request] = capped("build", str(bomb)).expect(0)
    assert [one["name"] for one in request["inputs"]] == [bomb.name]
