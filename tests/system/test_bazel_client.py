"""Another Bazel project builds the C++ client with the machine's own compiler, and uses it."""

import shlex
import shutil
import subprocess

from tests.harness import PROGRAMS, ROOT, Cli
from tests.harness.elsewhere import TOOLCHAIN, users_environment
from tests.harness.manual import block_with


def write_offline_bazel(folder):
    """A user's Bazel would download its own rules. It gets no compiler from the toolchain."""
    (install,) = (TOOLCHAIN / "share/bazel/install").iterdir()
    rules = ("rules_cc", "rules_java_builtin")
    (folder / "bazelrc").write_text(
        "".join(
            f"common --override_repository={name}={ROOT}/third_party/offline\n" for name in rules
        )
    )
    command = [
        TOOLCHAIN / "bin/bazel-real",
        "--batch",
        f"--server_javabase={TOOLCHAIN}/lib/jvm",
        f"--install_base={install}",
        f"--output_user_root={folder}/outputs",
        f"--bazelrc={folder}/bazelrc",
    ]
    (folder / "bazel").write_text(f'#!/bin/sh\nexec {shlex.join(map(str, command))} "$@"\n')
    (folder / "bazel").chmod(0o755)


def test_the_example_measures_a_kernel_with_the_kdyno_on_path(tmp_path):
    write_offline_bazel(tmp_path)
    project = shutil.copytree(
        ROOT / "examples/bazel_client", tmp_path / "examples/bazel_client", symlinks=True
    )
    workspace = project / "WORKSPACE"
    workspace.write_text(workspace.read_text().replace('"../.."', f'"{ROOT}"'))
    with Cli(tmp_path) as cli:
        env = users_environment(tmp_path, PROGRAMS) | {"KDYNO_DATA": str(cli.data)}
        commands = block_with("docs/install.md", "bazel run")
        printed = subprocess.check_output(
            ["bash", "-ec", commands], cwd=tmp_path, env=env, text=True
        )
    assert "Correct, at " in printed
    shutil.rmtree(tmp_path / "outputs", ignore_errors=True)
