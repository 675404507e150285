"""Packs kdyno into a wheel, and into an archive that runs from wherever it is unpacked."""

import argparse
import sys
import tempfile
from pathlib import Path

import tomllib

from tools.packaging.archive import MIB, write_archive
from tools.packaging.platforms import ROOT, X86_64, PackageError, Platform, platform_of
from tools.packaging.tree import assemble
from tools.packaging.wheel import write_wheel


def package(options: argparse.Namespace, platform: Platform) -> None:
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    name = f"{platform.product}-{version}-linux-{platform.architecture}"
    archive = options.output / f"{name}.tar.xz"
    has_wheel = platform == X86_64
    wheels = options.output.glob(f"kdyno-{version}-*.whl") if has_wheel else ()
    # After a failure, earlier files would pass for these.
    for earlier in (archive, *wheels):
        earlier.unlink(missing_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        tree = Path(scratch) / name
        glibc = assemble(options.programs, tree, platform)
        write_archive(tree, archive, options.level, options.limit)
    size = f"{archive.stat().st_size / MIB:.1f} MiB"
    print(f"kdyno: the archive has {size}, and needs glibc {glibc} or later", file=sys.stderr)
    print(archive, flush=True)
    if has_wheel:
        wheel = write_wheel(options.programs, options.output)
        # Scripts take standard output for the archive's path.
        print(f"kdyno: the wheel is {wheel}", file=sys.stderr)


def main() -> int:
    parser = argparse.ArgumentParser(
        "./dev package",
        description=__doc__,
        formatter_class=argparse.ArgumentDefaultsHelpFormatter,
        allow_abbrev=False,  # ./dev must see --arch, to know what to build.
    )
    add = parser.add_argument
    add("--arch", choices=("x86_64", "aarch64"), default="x86_64", help="aarch64 packs the worker")
    add("--programs", type=Path, metavar="DIR", help="what to pack, if not the last build")
    add("--output", type=Path, default=ROOT / "dist", metavar="DIR", help="where to put it")
    add("--level", type=int, default=9, choices=range(10), metavar="0-9", help="of xz")
    add("--limit", type=float, default=56, metavar="MIB", help="on the archive's size")
    # For wheel_hook.py: leaves an installation there, and prints the glibc that it needs.
    add("--tree", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    platform = platform_of(options.arch)
    options.programs = options.programs or platform.programs
    try:
        if options.tree:
            print(assemble(options.programs, options.tree, platform))
        else:
            package(options, platform)
    except (PackageError, OSError) as error:
        print(f"kdyno: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
