"""`./kdyno`, in a copy of the checkout whose installer, Bazel and compiler are stand-ins."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.harness import ROOT

INSTALLER = """#!/bin/sh
echo installing
mkdir -p "$KDYNO_TOOLCHAIN/bin"
cd "$(dirname "$0")" && cp bazel-real clang "$KDYNO_TOOLCHAIN/bin"
"""

CLANG = '#!/bin/sh\nfor output; do :; done\ntouch "$output"\n'

BAZEL = """#!/bin/sh
case "$*" in
  *" build "*) echo compiling && cat >/dev/null && cp client/main .build/program/kdyno ;;
  *" cquery "*) echo program/kdyno ;;
esac
"""

PROGRAM = '#!/bin/sh\necho "$PPID $PWD $1 $(cat)"\n'


class Checkout:
    def __init__(self, folder):
        self.folder = folder
        self.root = folder / "a checkout"
        for name in "third_party proto core server worker client compiler .build/program".split():
            (self.root / name).mkdir(parents=True)
        for name in ("kdyno", "environment.yml", ".bazelrc", "WORKSPACE", "BUILD.bazel"):
            shutil.copy(ROOT / name, self.root)
        shutil.copytree(ROOT / "tools", self.root / "tools")
        (self.root / "core/old.cc").touch()
        scripts = {
            "micromamba": INSTALLER,
            "bazel-real": BAZEL,
            "clang": CLANG,
            "a checkout/client/main": PROGRAM,
        }
        for name, text in scripts.items():
            (folder / name).write_text(text)
            (folder / name).chmod(0o755)

    def run(self):
        env = {"PATH": f"{self.folder}:/usr/bin:/bin", "XDG_CACHE_HOME": str(self.folder / "cache")}
        command = [self.root / "kdyno", "two words"]
        return subprocess.run(
            command, cwd=self.folder, env=env, input="input", capture_output=True, text=True
        )


@pytest.fixture
def checkout(tmp_path):
    return Checkout(tmp_path)


def test_it_sets_up_once_on_standard_error_and_then_becomes_the_program(checkout):
    first, second = checkout.run(), checkout.run()
    assert "installing" in first.stderr
    assert "compiling" in first.stderr
    assert second.stderr == ""
    assert first.stdout == second.stdout == f"{os.getpid()} {checkout.folder} two words input\n"


def selects(rules, name):
    matching = [rule for rule in rules.split(",") if re.search(rule.lstrip("-"), name)]
    return matching and not any(rule.startswith("-") for rule in matching)


@pytest.mark.parametrize(
    ("source", "headers"),
    [
        ("core/base/text.cc", ["sources.pch"]),
        ("core/codegen/compile.cc", ["codegen.pch"]),
        ("core/codegen/compile_test.cc", ["tests.pch"]),
        ("server/flags.cc", []),
    ],
)
def test_each_source_gets_its_precompiled_header(checkout, source, headers):
    """Without it the build still works, at a third of the speed."""
    checkout.run()
    (options,) = checkout.folder.glob("cache/kdyno/*/include/*/bazelrc")
    given = []
    for rules, header in re.findall(r"copt=(.*)@-include-pch,(.*)'", options.read_text()):
        if selects(rules, source) or selects(rules, "//" + ":".join(source.rsplit("/", 1))):
            given.append(Path(header))
    assert given == [options.with_name(name) for name in headers]
    assert all(header.exists() for header in given)


@pytest.mark.parametrize(
    "change",
    [
        "echo >> core/old.cc",
        "rm core/old.cc",
        "touch -d 2001-01-01 core/old.cc",
        "echo >> environment.yml",
        "rm -r .build/bin",
    ],
)
def test_it_builds_again_after(checkout, change):
    checkout.run()
    subprocess.run(change, shell=True, cwd=checkout.root, check=True)
    assert "compiling" in checkout.run().stderr


def test_it_installs_again_after_the_cache_is_cleared(checkout):
    checkout.run()
    shutil.rmtree(checkout.folder / "cache")
    assert "installing" in checkout.run().stderr


def test_a_failed_build_never_runs_the_old_program(checkout):
    checkout.run()
    (checkout.root / "client/main").unlink()
    for outcome in (checkout.run(), checkout.run()):
        assert outcome.returncode != 0
        assert outcome.stdout == ""
