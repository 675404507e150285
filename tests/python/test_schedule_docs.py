"""docs/schedules.md and the example beside it, run as they are written."""

import inspect
import re
import subprocess
import sys

import kdyno
from tests.harness import ROOT

PAGE = (ROOT / "docs/schedules.md").read_text()
BLOCKS = re.findall(r"^```(\w+)\n(.*?)^```", PAGE, re.DOTALL | re.MULTILINE)


def test_the_pages_code_runs_and_prints_what_it_shows(farm, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("KDYNO_COORDINATOR", farm.address)
    names = {}
    for language, text in BLOCKS:
        if language == "python":
            exec(text, names)
            printed = capsys.readouterr().out
        elif language == "text":
            assert printed.strip() == text.strip()
        elif language == "sh":
            subprocess.run(["bash", "-ec", text], check=True)
        else:
            assert text in (ROOT / "examples/schedule/matmul.cc").read_text()
    assert (tmp_path / "out/libkernel.so").exists()


def test_python_and_the_page_have_every_primitive(embedded):
    file = embedded.write("unknown.json", '{"version": 1, "steps": [{"primitive": "?"}]}')
    refusal = embedded("emit", "matmul:m=1,n=1,k=1", "--schedule", file, "--format=replay").stderr
    primitives = refusal.strip().split("there are ")[1].split(", ")
    assert "split" in primitives
    for name in primitives:
        [documented] = re.findall(rf"^\| `{name}\((.*?)\)`", PAGE, re.MULTILINE)
        _self, *parameters = inspect.signature(getattr(kdyno.Schedule, name)).parameters
        assert re.findall(r"(?:^|, )\*?(\w+)", documented) == parameters


def test_the_example(embedded):
    command = [sys.executable, ROOT / "examples/schedule/matmul.py"]
    output = subprocess.check_output(command, env=embedded.env, text=True)
    assert "split(c.i, 6)\n" in output
    assert re.search(r"^Correct, at [\d.]+ GFLOP/s$", output, re.MULTILINE)
