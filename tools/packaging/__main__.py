"""Packs kdyno into a wheel, and into an archive that runs from wherever it is unpacked."""

import argparse
import sys
import tempfile
from pathlib import Path

import tomllib

from tools.packaging.archive import MIB, write_archive
from tools.packaging.platforms import ROOT, PackageError
from tools.packaging.tree import assemble
from tools.packaging.wheel import write_wheel


def package(options: argparse.Namespace) -> None:
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    name = f"kdyno-{version}-linux-x86_64"
    archive = options.output / f"{name}.tar.xz"
    # After a failure, earlier files would pass for these.
    for earlier in (archive, *options.output.glob(f"kdyno-{version}-*.whl")):
        earlier.unlink(missing_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        tree = Path(scratch) / name
        glibc = assemble(options.programs, tree)
        write_archive(tree, archive, options.level, options.limit)
    size = f"{archive.stat().st_size / MIB:.1f} MiB"
    print(f"kdyno: the archive has {size}, and needs glibc {glibc} or later", file=sys.stderr)
    print(archive, flush=True)
    # Scripts take standard output for the archive's path.
    print(f"kdyno: the wheel is {write_wheel(options.programs, options.output)}", file=sys.stderr)


def main() -> int:
    parser = argparse.ArgumentParser(
        "./dev package", description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    add = parser.add_argument
    add("--programs", type=Path, default=ROOT / ".build/bin", metavar="DIR", help="what to pack")
    add("--output", type=Path, default=ROOT / "dist", metavar="DIR", help="where to put it")
    add("--level", type=int, default=9, choices=range(10), metavar="0-9", help="of xz")
    add("--limit", type=float, default=56, metavar="MIB", help="on the archive's size")
    # For wheel_hook.py: leaves an installation there, and prints the glibc that it needs.
    add("--tree", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    try:
        if options.tree:
            print(assemble(options.programs, options.tree))
        else:
            package(options)
    except (PackageError, OSError) as error:
        print(f"kdyno: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
