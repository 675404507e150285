"""The licences of all that travels with the programs."""

import shutil
from collections.abc import Iterable
from pathlib import Path

from tools.packaging.platforms import (
    TOOLCHAIN,
    PackageError,
    Platform,
    installed_packages,
    owner_of,
)


def licence_texts(name: str, environment: Path) -> list[Path]:
    """Most are not installed, and stay with the package in the installer's cache."""
    record = installed_packages(environment)[name]
    info = Path(record["extracted_package_dir"]) / "info"
    if not info.is_dir():
        raise PackageError(
            f"the licence of {name} was in {info}, which is gone: "
            f"delete {environment}, and it is installed again"
        )
    texts = [path for path in info.glob("licenses/**/*") if path.is_file()]
    texts += [environment / file for file in record["files"] if file.startswith("share/licenses/")]
    # GCC's runtimes bring only their exception to the GPL, and GNU ld brings the rest.
    if "GCC-exception" in record["license"]:
        of_ld = licence_texts("ld_impl_linux-64", TOOLCHAIN)
        texts += [text for text in of_ld if text.name == "COPYING3"]
    return texts


def copy_into(folder: Path, texts: Iterable[Path]) -> None:
    for text in texts:
        folder.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(text, folder / text.name)


def install_debian_licences(platform: Platform, folder: Path) -> list[str]:
    """Returns their lines of the index."""
    listed = (platform.debian / "packages").read_text()
    versions = dict(line.split() for line in listed.splitlines())
    index = ["", "It also includes these Debian packages.", ""]
    for name, twin in platform.from_debian:
        index.append(f"{name} {versions[name]}: {installed_packages(TOOLCHAIN)[twin]['license']}")
        # Debian's file only refers to the licence's text.
        notice = platform.debian / "usr/share/doc" / name / "copyright"
        copy_into(folder / name, [notice, *licence_texts(twin, TOOLCHAIN)])
    return index


def install_licences(libraries: Iterable[Path], platform: Platform, folder: Path) -> None:
    index = ["kdyno includes these conda-forge packages. Each one's licence is in its folder.", ""]
    owners = (owner_of(path, platform.environment) for path in libraries)
    for name in sorted({*platform.linked_statically, *(one["name"] for one in owners if one)}):
        # Headers alone come from the toolchain, whatever the platform.
        is_own = name in installed_packages(platform.environment)
        environment = platform.environment if is_own else TOOLCHAIN
        record = installed_packages(environment)[name]
        index.append(f"{name} {record['version']} (build {record['build']}): {record['license']}")
        copy_into(folder / name, licence_texts(name, environment))
    if platform.from_debian:
        index += install_debian_licences(platform, folder)
    (folder / "INDEX").write_text("\n".join(index) + "\n")
