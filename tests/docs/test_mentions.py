"""Every command and flag that the manual mentions is one that the programs' help lists."""

import functools
import os
import re
import subprocess

import pytest

from tests.harness import PROGRAMS, ROOT
from tests.harness.manual import blocks_of, pages, prose_of

FLAG = re.compile(r"(?<![^\s\[])--[a-z][\w-]*")
# A call ends where the shell's next command or a comment starts.
CALL = re.compile(r"(?:(?:^|[ (/])(kdyno)|(\./dev))(?= )(.*?)(?= [|&#>]|[;)]|$)")


@functools.cache
def help_of(*command):
    return subprocess.check_output(
        [*command, "--help"], env=os.environ | {"KDYNO_NO_BUILD": "1"}, text=True
    )


def kdyno_help(*words):
    return help_of(PROGRAMS / "kdyno", *words)


def subcommands(*words):
    """The entries of the help's sections that are neither flags, placeholders nor examples."""
    return re.findall(r"^  ([a-z]+) {2,}\S", kdyno_help(*words), re.MULTILINE)


def unknown_flags(arguments, text):
    # Examples do not count, since they can be stale too.
    known = FLAG.findall(text.partition("\nExample")[0])
    return [flag for flag in FLAG.findall(arguments) if flag not in known]


def unknown_to_kdyno(arguments):
    path = []
    for word in arguments.split():
        if not re.fullmatch("[a-z]+", word) or not subcommands(*path):
            break
        if word not in subcommands(*path):
            return [word]
        path.append(word)
    return unknown_flags(arguments, kdyno_help(*path))


def unknown_to_dev(arguments):
    command, *rest = arguments.split()
    if command == "help" or not re.fullmatch("[a-z]+", command):
        return []
    entry = re.search(rf"^  {command}\b.*(\n {{3,}}.*)*", help_of(ROOT / "dev"), re.MULTILINE)
    if not entry:
        return [command]
    if command == "bench" and rest and rest[0].islower() and rest[0] not in entry[0].split():
        return [rest[0]]
    if command == "package":
        return unknown_flags(arguments, help_of(ROOT / "dev", command))
    # ARGS go to another program.
    return [] if "[ARGS]" in entry[0] else unknown_flags(arguments, entry[0])


def unknown_in(line):
    line = re.sub(r"'[^']*'|\"[^\"]*\"", "VALUE", line)
    if line.partition(" ")[0] in subcommands():
        line = f"kdyno {line}"
    unknown = []
    for found in CALL.finditer(line):
        # As in `helm install kdyno ...`, the name is often only an argument.
        if re.search(r"(^|[=|&(;] ?|=\S* |\bsudo )\S*$", line[: found.start() + 1].strip("(")):
            unknown += (unknown_to_kdyno if found[1] else unknown_to_dev)(found[3])
    return unknown


def spans_of(page):
    return [" ".join(span.split()) for span in re.findall(r"`([^`]+)`", prose_of(page))]


@pytest.mark.parametrize("page", pages())
def test_every_call_names_a_real_command_and_real_flags(page):
    scripts = [block.text for block in blocks_of(page) if block.language == "sh"]
    lines = [*spans_of(page), *"".join(scripts).replace("\\\n", " ").splitlines()]
    assert {line: unknown for line in lines if (unknown := unknown_in(line))} == {}


def test_every_flag_of_the_command_lines_page_is_real():
    paths = [(name, *more) for name in subcommands() for more in ([], *zip(subcommands(name)))]
    known = {flag for path in [(), *paths] for flag in FLAG.findall(kdyno_help(*path))}
    spans = [span for span in spans_of("docs/cli.md") if span.startswith("--")]
    assert spans
    assert {flag for span in spans for flag in FLAG.findall(span)} - known == set()


@pytest.mark.parametrize(
    ("line", "unknown"),
    [
        ("kdyno measure a.c", ["measure"]),
        ("./kdyno run a.c --time 1s --timeout 1s", ["--time"]),
        ("id=$(kdyno tune W --budget 1h)", ["--budget"]),
        ("KDYNO_TOKEN=x dist/bin/kdyno access give NAME", ["give"]),
        ("serve --lisen HOST:PORT", ["--lisen"]),
        ("kdyno build a.c | grpcurl --plaintext", []),
        ("helm install kdyno deploy/helm --wait", []),
        ("./dev check", ["check"]),
        ("./dev test --fast", ["--fast"]),
        ("./dev bench nothing", ["nothing"]),
    ],
)
def test_a_stale_mention_is_found(line, unknown):
    assert unknown_in(line) == unknown
