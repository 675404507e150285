"""Completion in a real zsh and a real fish, set up as the manual says."""

import pytest

from tests.harness.manual import block_with
from tests.harness.shell import TYPING, Shell


@pytest.mark.parametrize(
    ("command", "example"),
    [
        ("zsh --no-rcs", "source <(kdyno completion zsh)"),
        ("zsh --no-rcs", "kdyno completion zsh >_kdyno"),
        ("fish --no-config", "kdyno completion fish"),
    ],
)
def test_tab_completes(tmp_path, command, example):
    if "_kdyno" in example:
        setup = f"{example}; fpath+=(~); autoload compinit; compinit -u"
    else:
        block = block_with("docs/cli.md", example)
        (setup,) = (
            line.partition("#")[0].strip() for line in block.splitlines() if example in line
        )
    with Shell(command.split(), setup, tmp_path) as shell:
        assert {keys: shell.arguments_after(keys) for keys in TYPING} == TYPING
