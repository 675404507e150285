"""The licences of all that travels with the programs."""

import shutil
from collections.abc import Iterable
from pathlib import Path

from tools.packaging.platforms import TOOLCHAIN, PackageError, installed_packages, owner_of

# Packages whose code is inside the programs, where no dynamic section shows it.
LINKED_STATICALLY = ("cli11", "cpp-httplib", "dlpack", "libarchive", "libffi", "lld", "llvmdev")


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
