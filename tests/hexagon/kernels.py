"""Kernels and flags that the simulator's tests share."""

from typing import Any

from tests.harness import Cli
from tests.verdicts.judge import Case, judge

HEXAGON = ("--target", "hexagon")
VECTORS = ("--in", "i32:64", "--out", "i32:64", *HEXAGON)
HEADERS = "".join(
    f"#include <{name}.h>\n" for name in "assert math signal stdint stdio stdlib string".split()
)


def copying(statements: str = "", before: str = "") -> str:
    """A kernel for VECTORS that copies its input, and then runs `statements`."""
    return f"""{HEADERS}{before}
        void kernel(int32_t* x, int32_t* y) {{
          for (int i = 0; i < 64; i++) y[i] = x[i];
          {statements};
        }}"""


def judge_c(cli: Cli, cases: dict[str, Case], *flags: str) -> dict[str, dict[str, Any]]:
    """As `judge`, without the headers that only Linux has."""
    rows = judge(cli, {n if "." in n else f"{n}.c": case for n, case in cases.items()}, *flags)
    return dict(zip(cases, rows.values(), strict=True))
