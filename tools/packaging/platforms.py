"""The machines that kdyno is packed for, and the packages that its programs were built from."""

import functools
import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
TOOLCHAIN = Path(os.environ["KDYNO_TOOLCHAIN"])


class PackageError(Exception):
    pass


@dataclass(frozen=True)
class Platform:
    architecture: str
    product: str  # What its archive is named after.
    programs: Path
    environment: Path  # The conda-forge packages that they were linked against.
    # Packages whose code is inside the programs, where no dynamic section shows it.
    linked_statically: tuple[str, ...]
    # Libraries that only kernels need.
    for_kernels: tuple[str, ...] = ()
    # Debian's packages in `debian`, each with the toolchain's package of the same project.
    from_debian: tuple[tuple[str, str], ...] = ()

    @property
    def debian(self) -> Path:
        return self.environment / "debian"

    def find_library(self, name: str) -> Path | None:
        folders = (self.environment / "lib", self.debian / f"usr/lib/{self.architecture}-linux-gnu")
        return next((folder / name for folder in folders if (folder / name).exists()), None)


X86_64 = Platform(
    architecture="x86_64",
    product="kdyno",
    programs=ROOT / ".build/bin",
    environment=TOOLCHAIN,
    linked_statically=("cli11", "cpp-httplib", "dlpack", "libarchive", "libffi", "lld", "llvmdev"),
)


def platform_of(architecture: str) -> Platform:
    if architecture == X86_64.architecture:
        return X86_64
    return Platform(
        architecture=architecture,
        product="kdyno-worker",
        programs=ROOT / ".build" / architecture,
        environment=Path(os.environ["KDYNO_AARCH64"]),
        linked_statically=("cli11", "dlpack", "libarchive", "libffi"),
        for_kernels=("libgomp.so.1",),
        from_debian=(("libseccomp2", "libseccomp"), ("llvm-22-dev", "llvmdev")),
    )


def tool(name: str, *arguments: str | Path) -> str:
    done = subprocess.run([TOOLCHAIN / "bin" / name, *arguments], capture_output=True, text=True)
    if done.returncode != 0:
        raise PackageError(f"{name} failed: {done.stderr.strip()}")
    return done.stdout


@functools.cache
def installed_packages(environment: Path) -> dict[str, dict[str, Any]]:
    records = (json.loads(path.read_text()) for path in environment.glob("conda-meta/*.json"))
    return {record["name"]: record for record in records}


def owner_of(file: Path, environment: Path) -> dict[str, Any] | None:
    """The conda-forge package that installed it."""
    name = str(file.resolve().relative_to(environment.resolve()))
    records = installed_packages(environment).values()
    return next((record for record in records if name in record["files"]), None)
