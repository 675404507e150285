"""Commands as they would run on a machine that has nothing of kdyno but what a test installs."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from tests.harness.cli import Cli, Outcome
from tests.harness.paths import ROOT
from tests.harness.process import Process

TOOLCHAIN = Path(os.environ["KDYNO_TOOLCHAIN"])

_NAMESPACES = ("unshare", "--map-root-user", "--mount", "--net")
_HIDE_FOLDERS = """
    while [ "$1" != -- ]; do
      mount -t tmpfs none "$1" && [ -z "$(ls -A "$1")" ] || exit 99
      shift
    done
    shift
    exec "$@"
"""


def users_environment(*folders):
    """Without what `./dev` added. Its PATH has `folders`, the system's, and an installer."""
    env = {k: v for k, v in os.environ.items() if not k.startswith(("KDYNO", "PYTHON"))}
    installers = [shutil.which(name) for name in ("micromamba", "mamba", "conda")]
    path = [*folders, "/usr/bin", "/bin", *(Path(found).parent for found in installers if found)]
    return env | {"PATH": ":".join(map(str, path))}


def can_hide_folders():
    return subprocess.run([*_NAMESPACES, "true"]).returncode == 0


class Elsewhere(Cli):
    """Has no network, no checkout, no toolchain and a bare environment."""

    def run(self, *command, **variables):
        built_with = (ROOT, TOOLCHAIN, TOOLCHAIN.parent / "bazel", Path(sys.prefix))
        hidden = [*_NAMESPACES, "sh", "-c", _HIDE_FOLDERS, "sh", *built_with, "--", *command]
        env = {"PATH": "/usr/bin:/bin", "KDYNO_DATA": str(self.data), **variables}
        return Outcome.of(Process(hidden, self.folder, env))
