"""Each command's help and its examples, `--version`, `target` and `targets`."""

import json
import os
import re
import shutil

import pytest
import tomllib

from tests.harness import PROGRAMS, ROOT, Lab, Outcome, Process
from tests.harness.commands import all_commands, flags_of, help_of
from tests.harness.kernels import NAIVE, TILED

COMMANDS = all_commands()

# Examples run with shorter budgets. Those that would run for ever stop at their data folder, which
# they open once they have accepted their flags.
PRELUDE = """
set -eo pipefail
sleep() { :; }
kdyno() {
  case $1 in
    tune) command kdyno "$@" --trials 1 ;;
    init) command kdyno "$@" --data new ;;
    backup) command kdyno "$@" --data coordinator ;;
    serve | worker) [[ $(command kdyno "$@" --data /dev/null/x 2>&1) == *"another data"* ]] ;;
    *) command kdyno "$@" ;;
  esac
}
"""


def example_of(command):
    found = re.search(r"^Example.*\n((?:  .*\n)+)", help_of(command), re.M)
    return found[1] if found else ""


def run_example(text, lab):
    """With the lab for every host, and smaller sizes."""
    text = re.sub(r"\b[a-z\d][\w.-]*:\d{4,5}\b", lab.address, text).replace("=512", "=16")
    # Another shell's line. tests/system/test_shells.py runs those.
    text = re.sub(r"source <\((.* zsh)\)|(.* fish) \| source", r"\1\2", text)
    env = lab.env | {"PATH": f"{PROGRAMS}:{os.environ['PATH']}"}
    return Outcome.of(Process(["bash", "-c", PRELUDE + text], lab.folder, env))


@pytest.fixture(scope="module")
def stage(tmp_path_factory):
    """A farm and the files that the examples speak of."""
    with Lab(tmp_path_factory.mktemp("stage")) as lab:
        lab.start_worker(name="board-3")
        for kernel in (NAIVE, TILED):
            shutil.copy(kernel, lab.folder)
        lab.write("bert.txt", "qkv matmul:m=16,n=16,k=16 12\n")
        lab("tune", "bert.txt", "--trials", 1).expect(0)
        yield lab


def test_the_help_leads_to_every_command():
    assert {"", "run", "doctor", "serve", "records export", "access grant"} <= set(COMMANDS)


@pytest.mark.parametrize("command", COMMANDS)
def test_every_help_has_the_common_flags_and_an_example(command):
    assert {"--json", "--data"} <= flags_of(command)
    assert f"kdyno {command}" in example_of(command)


@pytest.mark.parametrize("command", {example_of(one): one for one in COMMANDS}.values())
def test_every_example_runs(stage, command):
    outcome = run_example(example_of(command), stage)
    stage("resume", "board-3").expect(0)
    assert outcome.code == 0, outcome.stdout + outcome.stderr


@pytest.mark.parametrize("example", ["serve --lisen 127.0.0.1:0", "worker --device tpu", "jobs -x"])
def test_a_wrong_example_would_fail(stage, example):
    assert run_example(f"kdyno {example}\nkdyno ops", stage).code != 0


def test_the_manual_has_every_command_and_flag():
    manual = (ROOT / "docs/cli.md").read_text()
    # The pages on running a farm have the flags of these.
    own = [one for one in COMMANDS if not one.startswith(("serve", "worker", "init", "access"))]
    wanted = {one.split()[0] for one in COMMANDS if one}.union(*map(flags_of, own)) - {"-h"}
    assert [word for word in wanted if not re.search(rf"`{word}[ `]", manual)] == []


def test_the_version_is_the_python_packages(embedded):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert embedded.plain("--version").stdout.split() == ["kdyno", project["version"]]


def test_target_reads_every_spelling_and_its_own_output(embedded):
    [target] = embedded("target", "llvm -mcpu=skylake -num-cores=4").expect(0)
    assert (target["kind"], target["mcpu"], target["num-cores"]) == ("llvm", "skylake", 4)
    for spelling in (json.dumps(target), "{'kind': 'llvm', 'mcpu': 'skylake', 'num-cores': 4}"):
        assert embedded("target", spelling).expect(0) == [target]


def test_target_suggests_the_near_miss(embedded):
    outcome = embedded("target", "llvm -mcup=skylake")
    assert outcome.expect(2) == []
    assert "mcpu" in outcome.stderr


def test_targets_lists_tags_that_target_reads(embedded):
    tags = {row["name"]: row["target"] for row in embedded("targets").expect(0) if "target" in row}
    assert tags["nvidia/nvidia-a100"]["arch"] == "sm_80"
    assert embedded("target", "nvidia/nvidia-a100").expect(0) == [tags["nvidia/nvidia-a100"]]
