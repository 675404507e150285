"""The toolchain that built the programs: its tools, and the packages that it was made from."""

import functools
import json
import os
import subprocess
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
TOOLCHAIN = Path(os.environ["KDYNO_TOOLCHAIN"])


class PackageError(Exception):
    pass


def tool(name: str, *arguments: str | Path) -> str:
    done = subprocess.run([TOOLCHAIN / "bin" / name, *arguments], capture_output=True, text=True)
    if done.returncode != 0:
        raise PackageError(f"{name} failed: {done.stderr.strip()}")
    return done.stdout


@functools.cache
def installed_packages() -> dict[str, dict[str, Any]]:
    records = (json.loads(path.read_text()) for path in TOOLCHAIN.glob("conda-meta/*.json"))
    return {record["name"]: record for record in records}


def owner_of(file: Path) -> dict[str, Any]:
    name = str(file.resolve().relative_to(TOOLCHAIN.resolve()))
    return next(record for record in installed_packages().values() if name in record["files"])
