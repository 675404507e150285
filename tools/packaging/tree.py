"""A relocatable installation: the programs, the libraries that they need, and the documents."""

import os
import re
import shutil
from collections.abc import Iterable
from pathlib import Path

from tools.packaging.licences import install_licences
from tools.packaging.platforms import (
    ROOT,
    TOOLCHAIN,
    X86_64,
    PackageError,
    Platform,
    owner_of,
    tool,
)

# Kernels may read the folder of the C++ runtime, so it holds nothing but kdyno's libraries, even
# where the archive is unpacked over /usr/local.
LIBRARIES = "lib/kdyno"
DOCUMENTS = "share/doc/kdyno"

GLIBC = re.compile(r"ld-linux.*|lib(c|dl|m|mvec|pthread|resolv|rt|util)\.so\.\d+")

# No dynamic section shows these, which a program opens by name when it first needs them.
OPENED_LATER = ("libxgboost.so.3",)


def names_needed_by(binary: Path) -> list[str]:
    content = binary.read_bytes()
    opened = [name for name in OPENED_LATER if name.encode() in content]
    return [*tool("patchelf", "--print-needed", binary).split(), *opened]


def libraries_needed_by(programs: Iterable[Path], platform: Platform) -> list[Path]:
    """All that they load, apart from the C library and NVIDIA's."""
    found = {platform.environment / "lib" / name for name in platform.for_kernels}
    users = [*programs, *found]
    while users:
        user = users.pop()
        for name in names_needed_by(user):
            library = platform.find_library(name)
            if GLIBC.fullmatch(name) or library in found:
                continue
            if library is None:
                raise PackageError(f"{user.name} needs {name}, which the toolchain does not have")
            owner = owner_of(library, platform.environment)
            if owner and "NVIDIA" in owner["license"]:
                raise PackageError(f"{user.name} needs {name}: open CUDA's libraries at run time")
            found.add(library)
            users.append(library)
    return sorted(found)


def install_binary(source: Path, destination: Path, run_path: str, platform: Platform) -> None:
    tool("llvm-strip", "--strip-all", source, "-o", destination)
    destination.chmod(0o755)
    # Unlike a RUNPATH, an RPATH comes before LD_LIBRARY_PATH, which may name an older C++ runtime.
    tool("patchelf", "--force-rpath", "--set-rpath", run_path, destination)
    # Headers' names in assertions and OpenSSL's search paths still lead into the toolchain. Padding
    # keeps every string where it is.
    prefix = os.fsencode(platform.environment)
    nowhere = b"/nonexistent".ljust(len(prefix), b"/")
    content = destination.read_bytes().replace(prefix, nowhere)
    if os.fsencode(TOOLCHAIN.parent) in content:
        raise PackageError(f"{source} was built with another toolchain: run ./dev build")
    destination.write_bytes(content)


def machine_of(binary: Path) -> str:
    """In words that include the architecture's name."""
    header = re.findall(r"Machine:(.*)", tool("llvm-readelf", "--file-header", binary))
    return "".join(header).lower().replace("-", "_")


def glibc_needed_by(binaries: Iterable[Path]) -> str:
    versions = re.findall(r"Name: GLIBC_([\d.]+)", tool("llvm-readelf", "-V", *binaries))
    return str(max(versions, key=lambda version: [int(n) for n in version.split(".")]))


def assemble(built: Path, tree: Path, platform: Platform = X86_64) -> str:
    """Makes `tree` a relocatable installation, and returns the glibc version that it needs."""
    if not (programs := sorted(built.glob("kdyno*"))):
        raise PackageError(f"{built} holds no programs")
    if platform.architecture not in machine_of(programs[0]):
        raise PackageError(f"the programs in {built} are not for {platform.architecture}")
    libraries = libraries_needed_by(programs, platform)
    binaries = []
    for sources, folder, run_path in (
        (programs, tree / "bin", f"$ORIGIN/../{LIBRARIES}"),
        (libraries, tree / LIBRARIES, "$ORIGIN"),
    ):
        folder.mkdir(parents=True)
        for source in sources:
            binaries.append(folder / source.name)
            install_binary(source, binaries[-1], run_path, platform)
    install_licences(libraries, platform, tree / DOCUMENTS / "third_party")
    for name in ("LICENSE", "README.md"):
        shutil.copyfile(ROOT / name, tree / DOCUMENTS / name)
    shutil.copytree(ROOT / "docs", tree / DOCUMENTS / "docs")
    return glibc_needed_by(binaries)
