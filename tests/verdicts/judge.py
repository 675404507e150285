"""Runs a table of kernels as one batch, and holds each to its verdict."""

from dataclasses import dataclass

WRONG = "wrong_result"

INCLUDES = "#define _GNU_SOURCE\n" + "".join(
    f"#include <{name}.h>\n"
    for name in (
        "assert errno fcntl math pthread sched signal stdint stdio stdlib string time unistd "
        "sys/mman sys/ptrace sys/resource sys/socket sys/stat sys/syscall"
    ).split()
)


@dataclass(frozen=True)
class Case:
    """A kernel's text, its status, and words that its message must have."""

    source: str
    status: str = "ok"
    says: str = ""


def judge(cli, cases, *flags, reference=None):
    """Returns the rows by name. A name without a suffix is C."""
    files = [
        cli.write(name, case.source)
        if "." in name
        else cli.write(f"{name}.c", INCLUDES + case.source)
        for name, case in cases.items()
    ]
    if reference:
        flags = (*flags, "--reference", cli.write("reference.c", INCLUDES + reference))
    outcome = cli("run", *files, *flags)
    assert len(outcome.rows) == len(cases), outcome.stderr
    rows = dict(zip(cases, outcome.rows, strict=True))
    surprises = {
        name: (row["status"], row["message"], row["output"])
        for name, row in rows.items()
        if row["status"] != cases[name].status or cases[name].says not in row["message"]
    }
    assert not surprises, "\n".join(f"{name}: {got}" for name, got in surprises.items())
    return rows
