"""Packs kdyno's programs, with the libraries that they need, into an archive that runs anywhere."""

import argparse
import functools
import json
import lzma
import os
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import tomllib

ROOT = Path(__file__).resolve().parents[1]
TOOLCHAIN = Path(os.environ["KDYNO_TOOLCHAIN"])
MIB = 1 << 20

# Kernels may read the folder of the C++ runtime, so it holds nothing but kdyno's libraries, even
# where the archive is unpacked over /usr/local.
LIBRARIES = "lib/kdyno"
DOCUMENTS = "share/doc/kdyno"

GLIBC = re.compile(r"ld-linux.*|lib(c|dl|m|mvec|pthread|resolv|rt|util)\.so\.\d+")

# Packages whose code is inside the programs, where no dynamic section shows it.
LINKED_STATICALLY = ("cli11", "dlpack", "libarchive", "libffi", "lld", "llvmdev")
# Nor does one show these, which a program opens by name when it first needs them.
OPENED_LATER = ("libxgboost.so.3",)


class PackageError(Exception):
    pass


def tool(name: str, *arguments: str | Path) -> str:
    done = subprocess.run([TOOLCHAIN / "bin" / name, *arguments], capture_output=True, text=True)
    if done.returncode != 0:
        raise PackageError(f"{name} failed: {done.stderr.strip()}")
    return done.stdout


def names_needed_by(binary: Path) -> list[str]:
    content = binary.read_bytes()
    opened = [name for name in OPENED_LATER if name.encode() in content]
    return [*tool("patchelf", "--print-needed", binary).split(), *opened]


def libraries_needed_by(programs: Iterable[Path]) -> list[Path]:
    """All that they load, apart from the C library and NVIDIA's."""
    found: set[Path] = set()
    users = list(programs)
    while users:
        user = users.pop()
        for name in names_needed_by(user):
            library = TOOLCHAIN / "lib" / name
            if GLIBC.fullmatch(name) or library in found:
                continue
            if not library.exists():
                raise PackageError(f"{user.name} needs {name}, which the toolchain does not have")
            if "NVIDIA" in owner_of(library)["license"]:
                raise PackageError(f"{user.name} needs {name}: open CUDA's libraries at run time")
            found.add(library)
            users.append(library)
    return sorted(found)


@functools.cache
def installed_packages() -> dict[str, dict[str, Any]]:
    records = (json.loads(path.read_text()) for path in TOOLCHAIN.glob("conda-meta/*.json"))
    return {record["name"]: record for record in records}


def owner_of(file: Path) -> dict[str, Any]:
    name = str(file.resolve().relative_to(TOOLCHAIN.resolve()))
    return next(record for record in installed_packages().values() if name in record["files"])


def install_binary(source: Path, destination: Path, run_path: str) -> None:
    tool("llvm-strip", "--strip-all", source, "-o", destination)
    destination.chmod(0o755)
    # Unlike a RUNPATH, an RPATH comes before LD_LIBRARY_PATH, which may name an older C++ runtime.
    tool("patchelf", "--force-rpath", "--set-rpath", run_path, destination)
    # Headers' names in assertions and OpenSSL's search paths still lead into the toolchain. Padding
    # keeps every string where it is.
    prefix = os.fsencode(TOOLCHAIN)
    nowhere = b"/nonexistent".ljust(len(prefix), b"/")
    content = destination.read_bytes().replace(prefix, nowhere)
    if os.fsencode(TOOLCHAIN.parent) in content:
        raise PackageError(f"{source} was built with another toolchain: run ./dev build")
    destination.write_bytes(content)


def glibc_needed_by(binaries: Iterable[Path]) -> str:
    versions = re.findall(r"Name: GLIBC_([\d.]+)", tool("llvm-readelf", "-V", *binaries))
    return str(max(versions, key=lambda version: [int(n) for n in version.split(".")]))


def licence_texts(name: str) -> list[Path]:
    """Most are not installed, and stay with the package in the installer's cache."""
    record = installed_packages()[name]
    info = Path(record["extracted_package_dir"]) / "info"
    if not info.is_dir():
        raise PackageError(
            f"the licence of {name} was in {info}, which is gone: "
            f"delete {TOOLCHAIN}, and it is installed again"
        )
    texts = [path for path in info.glob("licenses/**/*") if path.is_file()]
    texts += [TOOLCHAIN / file for file in record["files"] if file.startswith("share/licenses/")]
    # GCC's runtimes bring only their exception to the GPL, and GNU ld brings the rest.
    if "GCC-exception" in record["license"]:
        texts += [text for text in licence_texts("ld_impl_linux-64") if text.name == "COPYING3"]
    return texts


def install_licences(libraries: Iterable[Path], folder: Path) -> None:
    index = ["kdyno includes these conda-forge packages. Each one's licence is in its folder.", ""]
    for name in sorted({*LINKED_STATICALLY, *(owner_of(path)["name"] for path in libraries)}):
        record = installed_packages()[name]
        index.append(f"{name} {record['version']} (build {record['build']}): {record['license']}")
        for text in licence_texts(name):
            (folder / name).mkdir(parents=True, exist_ok=True)
            shutil.copyfile(text, folder / name / text.name)
    (folder / "INDEX").write_text("\n".join(index) + "\n")


def assemble(programs: list[Path], tree: Path) -> str:
    """Makes `tree` a relocatable installation, and returns the glibc version that it needs."""
    libraries = libraries_needed_by(programs)
    binaries = []
    for sources, folder, run_path in (
        (programs, tree / "bin", f"$ORIGIN/../{LIBRARIES}"),
        (libraries, tree / LIBRARIES, "$ORIGIN"),
    ):
        folder.mkdir(parents=True)
        for source in sources:
            binaries.append(folder / source.name)
            install_binary(source, binaries[-1], run_path)
    install_licences(libraries, tree / DOCUMENTS / "third_party")
    for name in ("LICENSE", "README.md"):
        shutil.copyfile(ROOT / name, tree / DOCUMENTS / name)
    shutil.copytree(ROOT / "docs", tree / DOCUMENTS / "docs")
    return glibc_needed_by(binaries)


def anonymous(member: tarfile.TarInfo) -> tarfile.TarInfo:
    """Leaves out the owner, the date and the umask, so that equal trees give equal archives."""
    mode = 0o755 if member.mode & 0o100 else 0o644
    return member.replace(uid=0, gid=0, uname="", gname="", mtime=0, mode=mode, deep=False)


def compress(tree: Path, level: int) -> bytes:
    """Returns a .tar.xz. It is a series of xz streams, so that several cores can share the work."""
    filters = [{"id": lzma.FILTER_X86}, {"id": lzma.FILTER_LZMA2, "preset": level}]
    with tempfile.TemporaryFile() as file, ThreadPoolExecutor() as pool:
        with tarfile.open(fileobj=file, mode="w") as tar:
            tar.add(tree, tree.name, filter=anonymous)
        file.seek(0)
        pieces = iter(lambda: file.read(64 * MIB), b"")
        return b"".join(pool.map(functools.partial(lzma.compress, filters=filters), pieces))


def largest_files(tree: Path) -> str:
    sizes = sorted((path.stat().st_size, path.name) for path in tree.rglob("*"))
    return ", ".join(f"{name} ({size / MIB:.0f} MiB)" for size, name in reversed(sizes[-5:]))


def package(programs: Path, output: Path, level: int, limit_mib: float) -> Path:
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    name = f"kdyno-{version}-linux-x86_64"
    archive = output / f"{name}.tar.xz"
    # After a failure, an earlier archive would pass for this one.
    archive.unlink(missing_ok=True)
    if not (files := sorted(programs.glob("kdyno*"))):
        raise PackageError(f"{programs} holds no programs")
    with tempfile.TemporaryDirectory() as scratch:
        tree = Path(scratch) / name
        glibc = assemble(files, tree)
        packed = compress(tree, level)
        size = f"{len(packed) / MIB:.1f} MiB"
        if len(packed) >= limit_mib * MIB:
            raise PackageError(
                f"the archive has {size}, and must stay under {limit_mib:g} MiB. "
                f"Its largest files, unpacked: {largest_files(tree)}"
            )
    output.mkdir(parents=True, exist_ok=True)
    archive.write_bytes(packed)
    print(f"kdyno: the archive has {size}, and needs glibc {glibc} or later", file=sys.stderr)
    return archive


def main() -> int:
    parser = argparse.ArgumentParser(
        "./dev package", description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    add = parser.add_argument
    add("--programs", type=Path, default=ROOT / ".build/bin", metavar="DIR", help="what to pack")
    add("--output", type=Path, default=ROOT / "dist", metavar="DIR", help="where to put it")
    add("--level", type=int, default=9, choices=range(10), metavar="0-9", help="of compression")
    add("--limit", type=float, default=56, metavar="MIB", help="fail unless it is smaller")
    options = parser.parse_args()
    try:
        print(package(options.programs, options.output, options.level, options.limit))
    except (PackageError, OSError) as error:
        print(f"kdyno: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
