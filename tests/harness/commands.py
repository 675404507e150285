"""The commands of `kdyno`, as its help tells them."""

import functools
import re
import subprocess

from tests.harness.paths import PROGRAMS


@functools.cache
def help_of(command):
    """`command` is the words after `kdyno`, such as "records export", or "" for none."""
    return subprocess.check_output([PROGRAMS / "kdyno", *command.split(), "--help"], text=True)


def commands_in(command):
    """The names of the commands directly below `command`."""
    listing = help_of(command).partition("\nCommands:\n")[2].partition("\n\n")[0]
    return re.findall(r"^  (\S+)", listing, re.M)


def all_commands(command=""):
    """`command`, and every one below it."""
    inner = [f"{command} {name}".strip() for name in commands_in(command)]
    return [command, *(found for one in inner for found in all_commands(one))]


def flags_of(command):
    names = re.findall(
        r"^ {2,12}((?:-[\w-]+,\s+)*-[\w-]+)", help_of(command).split("\nExample")[0], re.M
    )
    return set(re.findall(r"[\w-]+", " ".join(names)))
