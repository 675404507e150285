"""What completion offers, and that bash takes it. tests/system has zsh and fish."""

import pytest

from tests.harness.commands import all_commands, commands_in, flags_of
from tests.harness.manual import block_with
from tests.harness.shell import TYPING, Shell

WORKLOAD = "matmul:m=4,n=4,k=4"


def offers(cli, *words):
    outcome = cli.plain("__complete", *words)
    assert (outcome.code, outcome.stderr) == (0, "")
    return [line.partition("\t")[0] for line in outcome.stdout.splitlines()]


@pytest.mark.parametrize("command", all_commands())
def test_it_offers_what_the_help_lists(embedded, command):
    assert {"-h", *offers(embedded, *command.split(), "-")} == flags_of(command)
    if commands_in(command):
        assert offers(embedded, *command.split(), "") == commands_in(command)


def test_it_offers_every_op_and_target(embedded):
    ops = embedded("ops").expect(0)
    assert offers(embedded, "ops", "") == [op["name"] for op in ops]
    assert offers(embedded, "tune", "") == [f"{op['name']}:" for op in ops if not op["intrinsic"]]
    targets = [target["name"] for target in embedded("targets").expect(0)]
    assert offers(embedded, "emit", "--target", "") == targets


def test_paths_are_left_to_the_shell(embedded):
    assert offers(embedded, "run", "") == [":files"]
    assert offers(embedded, "run", "--schedule", "") == [":files"]
    assert offers(embedded, "run", "--schedule", "d") == ["default"]
    assert offers(embedded, "tune", "nets/") == [":files"]
    assert offers(embedded, "backup", "") == [":folders"]
    assert offers(embedded, "serve", "--tls", "") == [":folders"]
    assert offers(embedded, "run", "--timeout", "") == []
    assert not embedded.data.exists()


@pytest.mark.parametrize(
    "call",
    [
        f"emit {WORKLOAD} --format",
        f"best {WORKLOAD} --format",
        f"tune {WORKLOAD} --dry-run --strategy",
        "access grant ada --role",
        "worker --cache-size none --device",
        "completion",
    ],
)
def test_each_value_that_is_offered_is_known(embedded, call):
    def is_refused(value):
        complaint = embedded.plain(*call.split(), value).stderr
        return any(words in complaint for words in (": give", "has no device"))

    values = offers(embedded, *call.split(), "")
    assert len(values) > 1
    assert [value for value in values if is_refused(value)] == []
    assert is_refused("other")


def test_bash(tmp_path):
    setup = block_with("docs/cli.md", "completion bash").partition("#")[0].strip()
    with Shell(["bash", "--norc"], setup, tmp_path) as shell:
        assert {keys: shell.arguments_after(keys) for keys in TYPING} == TYPING
