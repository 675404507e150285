"""The README's first commands and the examples in C and shell, run as they are written."""

import json
import os
import re
import subprocess

from tests.harness import PROGRAMS, ROOT
from tests.harness.kernels import CC, MATMUL
from tests.harness.manual import blocks_of, commands_of

MATMULS = ROOT / "examples/matmul"


def first_in_the_readme(name):
    """Its first call of a command. tests/system/test_manual.py runs the rest."""
    blocks = (block for block in blocks_of("README.md") if block.language == "sh")
    commands = (command for block in blocks for command in commands_of(block.text))
    return next(command for command in commands if re.match(rf"(\./)?kdyno {name} ", command))


def test_the_readmes_first_commands_measure_and_tune(embedded):
    for name in ("kdyno", "examples"):
        (embedded.folder / name).symlink_to(ROOT / name)
    output = subprocess.check_output(
        ["bash", "-ec", "\n".join(map(first_in_the_readme, ("run", "tune")))],
        cwd=embedded.folder,
        env={**embedded.env, "KDYNO_NO_BUILD": "1", "PATH": f"{PROGRAMS}:{os.environ['PATH']}"},
        text=True,
    )
    for name in ("naive.c", "reordered.c", "blocked.c"):
        assert re.search(rf"{name} .*\d ?[nuµm]?s\b", output), output
    assert (embedded.folder / "out/libkernel.so").exists()


def test_the_sweep_that_blocked_c_suggests(farm):
    sweep = re.search(r"add: (.*)", (MATMULS / "blocked.c").read_text())[1].split()
    reference = ("--reference", MATMULS / "naive.c")
    rows = farm("run", MATMULS / "blocked.c", *sweep, *MATMUL, *reference).expect(0)
    assert [row["checked"] for row in rows] == [True] * 12


def test_grpcurl(farm):
    command = [ROOT / "examples/grpcurl/measure.sh", farm.address]
    output = subprocess.check_output(command, env={**farm.env, "CC": CC}, timeout=180)
    [future] = json.loads(output)["futures"]
    assert future["result"]["status"] == "STATUS_OK"
    assert future["result"]["time_s"] > 0
