"""An installation as a .tar.xz."""

import functools
import lzma
import tarfile
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tools.packaging.platforms import PackageError

MIB = 1 << 20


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


def write_archive(tree: Path, archive: Path, level: int, limit_mib: float) -> None:
    packed = compress(tree, level)
    if len(packed) >= limit_mib * MIB:
        raise PackageError(
            f"the archive has {len(packed) / MIB:.1f} MiB, and must stay under {limit_mib:g} MiB. "
            f"Its largest files, unpacked: {largest_files(tree)}"
        )
    archive.parent.mkdir(parents=True, exist_ok=True)
    archive.write_bytes(packed)
