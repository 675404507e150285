"""`kdyno tune`, from a workload to a kernel in a C program."""

import re
import subprocess
from html.parser import HTMLParser

import pytest

from tests.harness import ROOT
from tests.harness.kernels import CC, CORES

SOFTMAX = "softmax:m=3,n=21"
FAMILIES = {
    "GMM": "matmul:m=9,n=20,k=11,batch=2",
    "C1D": "conv1d:n=1,w=17,ci=5,co=18,k=3,stride=2,pad=1",
    "C2D": "conv2d:n=1,h=12,w=12,ci=3,co=17,k=7,stride=2,pad=3",
    "C3D": "conv3d:n=1,d=3,h=5,w=5,ci=3,co=8,k=3,stride=2,pad=1",
    "DIL": "conv2d:n=1,h=9,w=9,ci=3,co=16,k=3,stride=2,pad=1,dilation=2",
    "GRP": "conv2d:n=1,h=7,w=7,ci=8,co=20,k=3,stride=2,pad=1,groups=4",
    "DEP": "depthwise_conv2d:n=1,h=9,w=9,c=19,k=3,pad=1",
    "T2D": "conv2d_transpose:n=1,h=4,w=4,ci=6,co=17,k=4,stride=2,pad=1",
    "CBR": "conv2d:n=1,h=7,w=7,ci=3,co=16,k=3,pad=1,scale=true,bias=true,activation=relu",
    "NRM": "reduce:shape=2x17x33,axes=1x2,op=norm",
    "SFM": "softmax:m=9,n=37",
    "TBG": f'"{ROOT}/examples/ops/head_scores.op:batch=1,length=10,heads=3,width=8"',
    "CAP": f'"{ROOT}/examples/ops/capsule.op:n=1,h=4,w=4,ci=3,co=8,k=3,stride=2,pad=1"',
}
CALLS_BOTH = """
#include <stdio.h>
#include "net/twice/my_twice.h"
#include "net/matmul_m1_n1_k40/my_matmul_m1_n1_k40.h"
static _Alignas(64) float x[40], y[40], dot[1];
int main(void) {
  for (int i = 0; i < 40; ++i) x[i] = i;
  my_twice(x, y);
  my_matmul_m1_n1_k40(x, y, dot);
  printf("%g", dot[0]);
}
"""


def run_c(cli, *inputs):
    subprocess.run([CC, *inputs, "-o", "main"], cwd=cli.folder, check=True)
    return subprocess.check_output(["./main"], cwd=cli.folder, text=True, timeout=120)


def trials_on_record(cli, workload):
    records = cli("records", "export", workload).expect(0)
    return [record["program"] for record in records if "final_rounds" not in record]


@pytest.mark.parametrize("threads", [1, 2])
def test_a_c_program_gets_right_values_from_the_export(embedded, threads):
    if len(CORES) < threads:
        pytest.skip("too few cores")
    flags = "--target", f"llvm -num-cores={threads}", "--trials", "6", "--export", "out"
    [row] = embedded("tune", "matmul:k=64,m=64,n=64", *flags).expect(0)
    assert (row["state"], row["workload"]) == ("finished", "matmul:m=64,n=64,k=64")
    assert (row["trials"], row["failures"], row["checked"]) == (6, {}, True)
    assert row["gflops"] == pytest.approx(2 * 64**3 / row["time_s"] / 1e9)
    assert row["target"]["num-cores"] == threads
    assert row["files"] == ["out/kernel.h", "out/kernel.o", "out/libkernel.so"]
    output = run_c(embedded, ROOT / "examples/export/main.c", "-Iout", "out/kernel.o")
    assert output == "0 of 4096 values are wrong\n"


def test_a_network_with_an_op_of_its_own_links_into_one_program(farm):
    farm.write("twice.op", "y[i] = 2 * x[i]")
    farm.write("net.txt", "# layers\ntwice twice.op:i=40 3\nmatmul:m=1,n=1,k=40\n")
    flags = "--trials", "6", "--export", "net", "--entry", "my"
    twice, dot, total = farm("tune", "net.txt", *flags).expect(0)
    assert (twice["name"], twice["workload"], twice["checked"]) == ("twice", "twice:i=40", True)
    assert total["time_s"] == pytest.approx(3 * twice["time_s"] + dot["time_s"])
    assert total["trials"] == twice["trials"] + dot["trials"] <= 6
    objects = [file for file in twice["files"] + dot["files"] if file.endswith(".o")]
    output = run_c(farm, farm.write("main.c", CALLS_BOTH), *objects)
    assert float(output) == sum(2 * i * i for i in range(40))


def test_every_family_of_tvms_benchmark_tunes_with_no_failed_candidate(farm):
    farm.write("families.txt", "".join(f"{name} {line}\n" for name, line in FAMILIES.items()))
    *rows, total = farm("tune", "families.txt", "--trials", str(4 * len(FAMILIES))).expect(0)
    assert {row["name"]: (row["checked"], row["failures"]) for row in rows} == {
        name: (True, {}) for name in FAMILIES
    }
    assert total["failures"] == {}


@pytest.mark.parametrize(
    "file", sorted((ROOT / "examples/networks").iterdir()), ids=lambda f: f.stem
)
def test_the_example_networks_are_read(embedded, file):
    [spec] = embedded("tune", file, "--dry-run").expect(0)
    lines = [line for line in file.read_text().splitlines() if line and line[0] != "#"]
    assert [task["name"] for task in spec["tasks"]] == [line.split()[0] for line in lines]


def test_a_second_run_measures_no_program_again_unless_told_to(farm):
    workload = "matmul:m=24,n=40,k=16"
    tune = "tune", workload, "--trials", "4", "--strategy", "random", "--seed", "7"
    assert [farm(*tune).expect(0)[0]["trials"] for _ in range(2)] == [4, 4]
    programs = trials_on_record(farm, workload)
    assert len(set(programs)) == len(programs) == 8
    farm(*tune, "--ignore-records").expect(0)
    assert set(trials_on_record(farm, workload)[8:]) & set(programs)


def test_flags_reach_the_job(embedded):
    flags = """--time 2m --trials 9 --seed 3 --threads 2 --label rack=4 --timeout 1s --cold
        --mutator MutateUnroll=0.5 --mutator MutateParallel(max_jobs_per_core=4) --ignore-records"""
    assert embedded("tune", SOFTMAX, *flags.split(), "--dry-run").expect(0) == [
        {
            "tasks": [{"workload": {"spelling": SOFTMAX}, "weight": 1}],
            "placement": {"target": "llvm", "labels": {"rack": "4"}, "threads": 2},
            "time_s": 120,
            "trials": "9",
            "seed": "3",
            "strategy": "STRATEGY_EVOLUTION",
            "mutators": [
                {"name": "MutateUnroll", "weight": 0.5},
                {"name": "MutateParallel(max_jobs_per_core=4)", "weight": 1},
            ],
            "limits": {"timeout_s": 1},
            "cold": True,
            "ignore_records": True,
        }
    ]


def test_the_report_stands_alone_and_shows_the_winner(farm):
    farm.write("marked.op", "# <script>&\ny[i] += x[i, j] * x[i, j]")
    workload = "marked.op:i=5,j=33"
    outcome = farm.plain("tune", workload, "--trials", "3", "--report", "new/report.html")
    assert outcome.code == 0
    assert re.search(r"^marked:i=5,j=33 +[\d.]+ [nu]s .* yes$", outcome.stdout, re.MULTILINE)

    tags, texts = [], []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.handle_data = texts.append
    parser.feed((farm.folder / "new/report.html").read_text())
    assert {tag for tag, _ in tags} & {"svg", "circle", "script", "link"} == {"svg", "circle"}
    assert not any("src" in attributes or "href" in attributes for _, attributes in tags)
    assert (farm.folder / "marked.op").read_text() in texts
    for shown in ("steps", "loops"):
        [row] = farm("best", workload, "--format", shown).expect(0)
        assert row["text"] in texts


def test_finding_nothing_is_status_1_with_the_cause(farm):
    flags = "--trials", "2", "--timeout", "1us", "--export", "nothing"
    outcome = farm("tune", "matmul:m=200,n=200,k=200", *flags)
    [row] = outcome.expect(1)
    assert row["failures"] == {"timeout": 2}
    assert "time_s" not in row
    assert "2 timeout" in outcome.stderr
    assert not (farm.folder / "nothing").exists()


def test_so_is_having_no_worker(embedded):
    outcome = embedded("tune", SOFTMAX, "--label", "rack=4")
    [row] = outcome.expect(1)
    assert (row["state"], row["trials"], row["failures"]) == ("failed", 0, {})
    assert "rack" in outcome.stderr


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("matmul:m=8", "matmul"),
        ("absent.txt", "absent.txt"),
        ("bad.txt", "bad.txt:2"),
        ("--time 0", "--time 0"),
        ("--trials 0", "--trials 0"),
        ("--threads 0", "--threads 0"),
        ("--seed -1", "--seed"),
        ("--strategy luck", "evolution or random"),
        ("--mutator MutateUnroll=0", "positive weight"),
        ("--mutator MutateUnrol=1", "MutateUnroll"),
        ("--target lvm", "--target"),
        ("--export bad.txt/out", "--export"),
        ("--export unused --entry 3x3", "--entry"),
        ("--export unused --report .", "--report"),
        ("--report bad.txt/report.html", "--report"),
        ("--export unused --detach", "kdyno wait"),
    ],
)
def test_bad_input_starts_no_job(farm, words, cause):
    farm.write("bad.txt", f"{SOFTMAX}\n{SOFTMAX} often\n")
    before = farm("jobs").expect(0)
    outcome = farm("tune", SOFTMAX, *words.split())
    assert outcome.expect(2) == []
    assert cause in outcome.stderr
    assert farm("jobs").expect(0) == before
    assert not (farm.folder / "unused").exists()
