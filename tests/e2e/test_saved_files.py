"""A file gives the same result whichever editor saved it, and wherever."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pytest

import kdyno
from tests.harness import Farm, statuses
from tests.harness.kernels import DOUBLES, VECTORS, compile_c

Editor = Callable[[str], str]

EDITORS: dict[str, Editor] = {
    "mark and CRLF": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "blanks": lambda text: "\n \n" + text.replace("\n", " \t\n\n"),
    "no last end": str.rstrip,
}
each_editor = pytest.mark.parametrize("editor", EDITORS.values(), ids=EDITORS)

SQUARES = "# Sums of squares.\ny[i] += x[i, j] * x[i, j]\n"
MATMUL = "matmul:m=4,n=8,k=2"


def windows(text: str) -> str:
    return EDITORS["mark and CRLF"](EDITORS["blanks"](text))


@pytest.fixture
def folder(tmp_path: Path) -> Path:
    path = tmp_path / "Mes données (été) #2"
    path.mkdir()
    return path


def save(path: Path, text: str) -> Path:
    path.write_bytes(text.encode())
    return path


@each_editor
def test_a_list_and_its_op(farm: Farm, folder: Path, editor: Editor) -> None:
    save(folder / "Carré Sum.OP", editor(SQUARES))
    text = '# name workload weight\nQkv\u00a0MatMul:M=4,N=8,K=2\t12\n"Carré Sum.OP:I=2,j=3" 0.5\n'
    [spec] = farm("tune", "--dry-run", save(folder / "NET.TXT", editor(text))).expect(0)
    assert spec["tasks"] == [
        {"name": "Qkv", "workload": {"spelling": MATMUL}, "weight": 12},
        {
            "workload": {"spelling": "Carr___Sum:i=2,j=3", "definition": SQUARES.rstrip()},
            "weight": 0.5,
        },
    ]


def test_an_error_counts_blank_lines(farm: Farm, folder: Path) -> None:
    outcome = farm("ops", save(folder / "bad.op", windows("# One.\ny[i] = $\n")))
    assert outcome.expect(2) == []
    assert "bad.op:5:8: unexpected '$'" in outcome.stderr


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("a.op", ["ops"]),
        ("a.txt", ["tune", "--dry-run"]),
        ("a.json", ["emit", MATMUL, "--schedule"]),
        ("a.jsonl", ["records", "import"]),
    ],
)
def test_utf16_is_named(farm: Farm, folder: Path, name: str, words: list[str]) -> None:
    (folder / name).write_text(SQUARES, encoding="utf-16")
    outcome = farm(*words, folder / name)
    assert outcome.expect(2) == []
    assert f"{name} is not UTF-8 text: if it is UTF-16, save it as UTF-8" in outcome.stderr


@pytest.mark.parametrize(
    "text",
    [
        "LLVM -MTriple=AArch64-Linux-GNU -MCPU Cortex-A72\n-MATTR=+NEON -Num-Cores=4 -Host=LLVM\n",
        '{"Kind": "LLVM", "MTRIPLE": "AARCH64-LINUX-GNU", "Mcpu": "cortex-a72",\n'
        '"Mattr": ["+Neon"], "NUM-CORES": 4, "Host": {"KIND": "llvm"}}\n',
    ],
)
def test_a_target(farm: Farm, text: str) -> None:
    assert farm("target", windows(text)).expect(0) == [
        {
            "kind": "llvm",
            "keys": ["arm_cpu", "cpu"],
            "mattr": ["+neon"],
            "mcpu": "cortex-a72",
            "mtriple": "aarch64-linux-gnu",
            "num-cores": 4,
            "host": {"kind": "llvm", "keys": ["cpu"]},
        }
    ]


def test_a_schedule(farm: Farm, folder: Path) -> None:
    trace = farm.plain("emit", MATMUL, "--seed=1", "--format=trace").stdout
    assert '"split"' in trace
    path = save(folder / "MINE.JSON", windows(trace.replace('"split"', '"Split"')))
    assert farm.plain("emit", MATMUL, "--schedule", path, "--format=trace").stdout == trace
    [row] = farm("run", path, "--op", MATMUL).expect(0)
    assert (row["name"], row["checked"]) == ("MINE.JSON", True)


def test_records_and_the_op_that_they_are_for(farm: Farm, empty_farm: Farm, folder: Path) -> None:
    [tuned] = farm("tune", f"{save(folder / 'a.op', SQUARES)}:i=2,j=3", "--trials=2").expect(0)
    records = farm.plain("records", "export").stdout
    # As two such files are when joined.
    path = save(folder / "ALL.JSONL", windows(records.replace("STATUS_OK", "status_ok")) * 2)
    with kdyno.connect(empty_farm.address) as client:
        assert client.import_records(path) == len(records.splitlines())
    assert empty_farm.plain("records", "export").stdout == records
    [best] = empty_farm("best", f"{save(folder / 'b.op', windows(SQUARES))}:i=2,j=3").expect(0)
    assert best["time_s"] == tuned["time_s"]


def test_sources_and_built_files(farm: Farm, folder: Path) -> None:
    save(folder / "é h.h", windows("#define TWO 2\n"))
    text = windows('// Café.\n#include "é h.h"\n' + DOUBLES.replace("2 *", "TWO *") + "\n")
    files = [
        save(folder / "mon noyau é.c", text),
        save(folder / "KERNEL.CPP", text),
        compile_c(DOUBLES, folder / "LIB É.SO.1", "-shared"),
    ]
    reference = farm.write("reference.c", DOUBLES)
    rows = farm("run", *files, *VECTORS, "--reference", reference).expect(0)
    assert [(row["name"], row["checked"]) for row in rows] == [(file.name, True) for file in files]

    save(folder / "é h.h", windows("#define TWO 3\n"))
    rows = farm("run", files[0], *VECTORS, "--reference", reference).expect(1)
    assert statuses(rows) == ["wrong_result"]


def built_for_a_gpu(farm: Farm, path: Path, *flags: str) -> bytes:
    out = path.parent / "built"
    out.mkdir(exist_ok=True)
    words = "--target=cuda -arch=sm_80", "--artifact-dir", out
    [request] = farm("build", path, *words, *flags).expect(0)
    return (out / request["inputs"][0]["kernel"]["artifact"]).read_bytes()


def test_cuda_source(farm: Farm, folder: Path) -> None:
    save(folder / "é marked.h", windows("#define ONE 1\n"))
    save(folder / "continued.h", "#define TWO \\\r\n  (ONE + ONE)\r\n")
    text = '#include "é marked.h"\n#include "continued.h"\n'
    text += 'extern "C" __global__ void kernel(float* y) {\n  static_assert(TWO == 2);\n}\n'
    cubin = built_for_a_gpu(farm, save(folder / "É K.CU", windows(text)), "--grid=1")
    assert cubin.startswith(b"\x7fELF")
    assert b".text.kernel" in cubin


def test_ptx_that_lists_its_launches(farm: Farm, folder: Path) -> None:
    farm("emit", MATMUL, "--target=cuda -arch=sm_80", "--export", folder).expect(0)
    ptx = (folder / "kernel.ptx").read_text()
    sent = built_for_a_gpu(farm, save(folder / "É K.PTX", windows(ptx)))
    assert sent.decode() == EDITORS["blanks"](ptx)


@pytest.mark.parametrize("dtype", ["?", "u1", ">i2", "<i4", ">u8", ">f2", ">f4", ">f8"])
@pytest.mark.parametrize("order", "CF")
def test_an_array(farm: Farm, folder: Path, dtype: str, order: str) -> None:
    array = (np.arange(24).reshape(2, 3, 4) % 7).astype(dtype, order=order)
    with (folder / "É X.NPY").open("wb") as file:
        np.save(file, array)
    words = "--in", folder / "É X.NPY", "--artifact-dir", folder
    [request] = farm("build", save(folder / "k.o", ""), *words).expect(0)
    tensor = request["inputs"][0]["arguments"][0]["tensor"]
    assert list(map(int, tensor["shape"])) == [2, 3, 4]
    assert (folder / tensor["data"]).read_bytes() == array.astype(
        array.dtype.newbyteorder("<")
    ).tobytes()


def test_from_python(farm: Farm, folder: Path) -> None:
    x = np.asfortranarray(np.arange(64).reshape(4, 16).astype(">f4"))
    np.save(folder / "é y.npy", np.asfortranarray((2 * x).astype(">f4")))
    arguments = [kdyno.In(x), kdyno.Out(expect=folder / "é y.npy")]
    schedule = kdyno.Schedule.default(kdyno.Op(SQUARES, {"i": 2, "j": 3}))
    op = kdyno.Op(windows(SQUARES), {"I": 2, "J": 3}, name="carré sum")
    loaded = kdyno.Schedule.load(op, save(folder / "é s.JSON", windows(schedule.emit("trace"))))
    assert loaded.trace == schedule.trace
    inputs = [
        kdyno.Input(kdyno.Source(windows(DOUBLES), "é k.c"), arguments),
        kdyno.Input(save(folder / "É K.CPP", windows(DOUBLES)), arguments),
        loaded,
    ]
    with kdyno.connect(farm.address) as client:
        results = [future.result() for future in client.run(inputs)]
    assert [(one.status, one.checked) for one in results] == [("ok", True)] * 3
    assert [one.name for one in results[:2]] == ["é k.c", "É K.CPP"]
