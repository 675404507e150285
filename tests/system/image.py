"""deploy/Containerfile, carried out with no engine. A Root is each stage's base image."""

import json
import os
import shlex
import shutil
from pathlib import Path
from string import Template

from tests.harness import ROOT
from tests.system.root import Root

# `apt-get` needs a network. The toolchain has the same Debian package's program.
_FROM_DEBIAN = {
    "/usr/bin/qemu-hexagon-static": Path(os.environ["KDYNO_TOOLCHAIN"]) / "bin/qemu-hexagon",
    "/usr/share/doc/qemu-user-static/copyright": os.devnull,
}


def _instructions_of(stage):
    text = (ROOT / "deploy/Containerfile").read_text().replace("\\\n", " ")
    lines = text.split("\nFROM ")[1:][stage].splitlines()[1:]
    return [x.split(maxsplit=1) for x in lines if x and not x.startswith(("#", "RUN apt-get"))]


class Image(Root):
    """Has the `env`, `user`, `entrypoint` and `cmd` that an engine would record."""

    def __init__(self, folder, context, stage=1):
        super().__init__(folder)
        self.env, self._arguments, self._context = {}, {}, context
        self._parts = Image(folder / "parts", context, 0) if stage else None
        for instruction, text in _instructions_of(stage):
            getattr(self, f"_{instruction.lower()}")(Template(text).substitute(self._arguments))

    def _arg(self, text):
        self._arguments.update([text.split("=")])

    def _env(self, text):
        self.env.update(word.split("=") for word in shlex.split(text))

    def _copy(self, text):
        *from_parts, source, target = text.split()
        if not from_parts:
            self.add(self._context / source, target)
        elif source in _FROM_DEBIAN:
            self.add(_FROM_DEBIAN[source], target)
        else:
            shutil.copytree(self._parts / source, self / target, symlinks=True)

    def _run(self, text):
        self.run(text, env=self.env)

    def _user(self, text):
        self.user = tuple(map(int, text.split(":")))

    def _entrypoint(self, text):
        self.entrypoint = json.loads(text)

    def _cmd(self, text):
        self.cmd = json.loads(text)
