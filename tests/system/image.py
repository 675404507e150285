"""The last stage of deploy/Containerfile, carried out with no engine. A Root is its base image."""

import json
import os
import shlex
import subprocess
from pathlib import Path
from string import Template

from tests.harness import ROOT
from tests.system.root import Root

# The stage before it needs a network. The toolchain has the same Debian package's program.
_FROM_DEBIAN = {
    "/usr/bin/qemu-hexagon-static": Path(os.environ["KDYNO_TOOLCHAIN"]) / "bin/qemu-hexagon",
    "/usr/share/doc/qemu-user-static/copyright": os.devnull,
}


def _last_stage():
    text = (ROOT / "deploy/Containerfile").read_text().replace("\\\n", " ")
    lines = text.rpartition("\nFROM ")[2].splitlines()[1:]
    return [line.split(maxsplit=1) for line in lines if line and not line.startswith("#")]


class Image(Root):
    """Has the `env`, `user`, `entrypoint` and `cmd` that an engine would record."""

    def __init__(self, folder, context):
        super().__init__(folder)
        self.env, self._arguments, self._context = {}, {}, context
        for instruction, text in _last_stage():
            getattr(self, f"_{instruction.lower()}")(Template(text).substitute(self._arguments))

    def _arg(self, text):
        self._arguments.update([text.split("=")])

    def _env(self, text):
        self.env.update(word.split("=") for word in shlex.split(text))

    def _copy(self, text):
        _, source, target = text.split()
        self.add(_FROM_DEBIAN[source], target)

    def _add(self, text):
        archive, target = text.split()
        (self / target).mkdir(exist_ok=True)
        subprocess.run(["tar", "-xf", self._context / archive, "-C", self / target], check=True)

    def _run(self, text):
        self.run(text, env=self.env)

    def _user(self, text):
        self.user = tuple(map(int, text.split(":")))

    def _entrypoint(self, text):
        self.entrypoint = json.loads(text)

    def _cmd(self, text):
        self.cmd = json.loads(text)
