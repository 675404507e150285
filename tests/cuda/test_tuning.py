"""Generated kernels through the real programs, over the driver's double. Times are simulated."""

import re
import subprocess

import pytest

import kdyno
from tests.cuda import driver_double
from tests.harness import ROOT

MATMUL = "matmul:m=33,n=40,k=50,dtype=f16"
# Each of its two reductions takes two launches.
LONG_SOFTMAX = "softmax:m=1,n=17000"


def test_schedules_are_checked_and_timed(gpu):
    rows = gpu.run("--op", MATMUL, "--schedule", "default", "--seed", "1..3")
    assert [(row["status"], row["checked"]) for row in rows] == [("ok", True)] * 4
    assert rows[0]["gpu"]["shared_bytes"] > 0


def test_an_export_of_several_launches_is_timed_as_a_whole(gpu):
    (export,) = gpu("emit", LONG_SOFTMAX, "--target", "cuda", "--export", "long").expect(0)
    assert export["files"] == ["long/kernel.h", "long/kernel.ptx"]
    launches = (gpu.folder / "long/kernel.ptx").read_text().count("// launch ")
    row = gpu.one("long/kernel.ptx", "--op", LONG_SOFTMAX)
    assert (row["status"], row["checked"]) == ("ok", True)
    assert launches > 1
    assert row["time_s"] == pytest.approx(launches * driver_double.EMULATED_S, rel=1e-3)


@pytest.mark.parametrize(
    ("old", "new", "status", "complaint"),
    [
        (".trans", "", "wrong_result", "elements are wrong"),
        ("version 1", "version 2", "load_error", "version 2"),
        ("launch kernel ", "launch other ", "load_error", "other"),
        (r"threads \d+", "threads 4096", "load_error", "4096"),
    ],
)
def test_changed_ptx_gets_its_verdict(gpu, old, new, status, complaint):
    ptx = gpu("emit", MATMUL, "--target", "cuda", "--format", "asm").expect(0)[0]["text"]
    row = gpu.one(gpu.write("changed.ptx", re.sub(old, new, ptx)), "--op", MATMUL)
    assert row["status"] == status
    assert complaint in row["message"]


def test_tuning_exports_a_kernel_that_the_example_launches(gpu):
    matmul = "matmul:m=64,n=64,k=64"
    flags = ("--target", "cuda", "--trials", "12", "--export", "tuned", "--report", "tuned.html")
    row = gpu("tune", matmul, *flags).expect(0)[-1]
    assert (row["trials"], row["failures"], row["checked"]) == (12, {}, True)
    assert row["target"]["arch"] == "sm_90"
    gpu("best", matmul, "--target", "cuda", "--export", "best").expect(0)
    ptx = gpu.folder / "tuned/kernel.ptx"
    assert (gpu.folder / "best/kernel.ptx").read_text() == ptx.read_text()

    includes = (ptx.parent, driver_double.TOOLCHAIN / "targets/x86_64-linux/include")
    build = [driver_double.TOOLCHAIN / "bin/clang", ROOT / "examples/export/cuda_main.c"]
    build += ["-Wall", "-Werror", *(f"-I{folder}" for folder in includes)]
    subprocess.run([*build, gpu.double / "libcuda.so.1", "-o", gpu.folder / "main"], check=True)
    output = subprocess.check_output([gpu.folder / "main", ptx], env=gpu.env, text=True)
    assert output == "0 of 4096 values are wrong\n"


def test_records_of_a_gpu_travel(gpu, embedded):
    softmax = "softmax:m=4,n=100"
    gpu("tune", softmax, "--target", "cuda", "--trials", "4").expect(0)
    records = embedded.write("records.jsonl", gpu.plain("records", "export").stdout)
    embedded("records", "import", records).expect(0)
    best = ("best", softmax, "--target", "cuda", "--format", "asm")
    assert embedded.plain(*best).stdout == gpu.plain(*best).stdout != ""


def test_the_pages_schedule_runs_and_prints_what_it_shows(gpu, monkeypatch, capsys):
    page = (ROOT / "docs/cuda-tuning.md").read_text()
    monkeypatch.setenv("KDYNO_COORDINATOR", gpu.address)
    names = {}
    for language, text in re.findall(
        r"^```(python|text)\n(.*?)^```", page, re.DOTALL | re.MULTILINE
    ):
        if language == "python":
            exec(text, names)
        else:
            assert capsys.readouterr().out.strip() == text.strip()
    assert names["result"].checked


def test_python_replays_a_gpus_schedule_but_cannot_call_it():
    schedule = kdyno.Schedule.default(MATMUL, target="cuda")
    assert "mma.sync" in schedule.emit("asm", target="cuda")
    with pytest.raises(kdyno.InputError, match="cannot run the kernel"):
        kdyno.Kernel(schedule, target="cuda")
    with pytest.raises(kdyno.InputError, match="mma_f16"):
        kdyno.Kernel(schedule)
