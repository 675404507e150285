"""Builds the programs for a wheel, and puts them in it. Hatchling runs this in the user's Python.

The wheel installs as the archive unpacks, into bin/, lib/kdyno/ and share/ of the environment. So
`kdyno` is the program itself, with no Python to start first.
"""

import os
import platform
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class ProgramsHook(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if (here := f"{platform.system()} on {platform.machine()}") != "Linux on x86_64":
            sys.exit(f"kdyno: this is {here}, and kdyno builds only on Linux on x86_64")
        # It lasts until this hook goes, after the wheel is written.
        self._scratch = tempfile.TemporaryDirectory()
        tree = Path(self._scratch.name) / "tree"
        built = Path(self.root, ".build")
        programs = os.environ.get("KDYNO_PROGRAMS", built / "bin")
        is_fresh_clone = not built.exists()
        try:
            glibc = self._dev("package", "--tree", tree, "--programs", programs)
        finally:
            # pip deletes its clone, which would orphan gigabytes of Bazel's outputs.
            if is_fresh_clone and built.exists():
                self._dev("bazel", "clean", "--expunge")
        build_data.update(
            pure_python=False,
            tag=f"py3-none-manylinux_{glibc.replace('.', '_')}_x86_64",
            shared_scripts={str(tree / "bin"): ""},
            shared_data={str(tree / name): name for name in ("lib", "share")},
        )

    def _dev(self, *arguments: Any) -> str:
        # The set-up may need pip, which hides itself from a build through these variables.
        env = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
        env["PATH"] = f"{Path(sys.executable).parent}:{env.get('PATH', os.defpath)}"
        command = [Path(self.root, "dev"), *arguments]
        done = subprocess.run(command, env=env, stdout=subprocess.PIPE, text=True)
        if done.returncode != 0:
            sys.exit(f"kdyno: `./dev {arguments[0]}` failed, for the reason above")
        return done.stdout.strip()
