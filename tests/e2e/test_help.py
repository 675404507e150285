"""The commands that need no coordinator: help, `target` and `targets`."""

import json

import pytest

COMMANDS = "run compare build emit wait cancel jobs serve worker workers target targets".split()
COMMANDS += ["tune", "best", "records"]


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_is_listed_and_explains_the_common_flags(embedded, command):
    assert f"  {command} " in embedded.plain("--help").stdout
    outcome = embedded.plain(command, "--help")
    assert outcome.code == 0
    assert "--json" in outcome.stdout
    assert "--data" in outcome.stdout


@pytest.mark.parametrize("command", ["tune", "best", "records export", "records import", "wait"])
def test_the_help_for_tuning_has_examples(embedded, command):
    examples = embedded.plain(*command.split(), "--help").stdout.partition("Example")[2]
    assert f"  kdyno {command} " in examples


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
