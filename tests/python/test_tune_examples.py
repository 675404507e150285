"""examples/tune, with few trials."""

import re
import subprocess
import sys

from tests.harness import ROOT


def run(farm, name, trials):
    command = [sys.executable, ROOT / "examples/tune" / name, str(trials)]
    return subprocess.check_output(command, env=farm.env, text=True)


def test_the_matmul(farm):
    output = run(farm, "matmul.py", 4)
    assert "vectorize(" in output
    assert re.search(r"^Agrees with NumPy, at [\d.]+ GFLOP/s$", output, re.MULTILINE)
    assert output.endswith("Exported kernel.h kernel.o libkernel.so\n")


def test_the_mutator(farm):
    joined, result = run(farm, "mutator.py", 8).splitlines()
    assert joined.startswith("ScaleTiles joins the search for matmul:")
    assert re.search(r"finished: 8 trials in \S+ s, best", result)


def test_the_runners(farm):
    pattern = r"^(\w+): \w+ finished: 2 trials in \S+ s, best"
    names = re.findall(pattern, run(farm, "runner.py", 2), re.MULTILINE)
    assert names == ["FixedTiming", "InProcess"]
