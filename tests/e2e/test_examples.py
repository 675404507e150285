"""The README's first screen and the examples in C and shell, run as they are written."""

import json
import re
import subprocess

from tests.harness import ROOT
from tests.harness.kernels import CC, MATMUL

MATMULS = ROOT / "examples/matmul"


def first_screen_commands():
    first_screen = (ROOT / "README.md").read_text().split("\n## ")[0]
    blocks = re.findall(r"^```(?:sh|bash|shell)\n(.*?)^```", first_screen, re.DOTALL | re.MULTILINE)
    return "".join(blocks).replace("\\\n", "").splitlines()


def test_the_readmes_first_commands_measure_and_tune(embedded):
    # The other command is the one that runs this test.
    commands = [line for line in first_screen_commands() if not line.startswith("./dev test")]
    for name in ("kdyno", "examples"):
        (embedded.folder / name).symlink_to(ROOT / name)
    output = subprocess.check_output(
        ["bash", "-ec", "\n".join(commands)],
        cwd=embedded.folder,
        env={**embedded.env, "KDYNO_NO_BUILD": "1"},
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
