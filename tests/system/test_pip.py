"""pip installs kdyno from the wheel and from git, and it then needs nothing of the checkout."""

import os
import shutil
import subprocess

import pytest

from tests.harness import KERNELS, ROOT, statuses
from tests.harness.elsewhere import Elsewhere, users_environment
from tests.harness.kernels import MATMUL
from tests.harness.manual import block_with

OLDEST_PYTHON = os.environ["KDYNO_SYSTEM_TOOLS"] + "/bin/python3.10"

SCRIPT = """
import kdyno, numpy
with kdyno.connect() as farm:
    x = numpy.arange(8, dtype="float32")
    source = "void kernel(float* x, float* y) { for (int i = 0; i < 8; ++i) y[i] = 2 * x[i]; }"
    candidate = kdyno.Input(kdyno.Source(source), [kdyno.In(x), kdyno.Out(expect=2 * x)])
    result = farm.run([candidate])[0].result()
    print(result.ok, result.checked)
"""


def install(commands, folder, source):
    """Runs `commands` in `source`, in a new virtual environment in `folder`, and returns that."""
    venv = folder / "venv"
    subprocess.run([OLDEST_PYTHON, "-I", "-m", "venv", venv], check=True)
    env = users_environment(venv / "bin")
    subprocess.run(["bash", "-ec", commands], cwd=source, env=env, check=True)
    return venv


@pytest.fixture(scope="module", params=["wheel", "git"])
def venv(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    if request.param == "wheel":
        commands = block_with("docs/install.md", "pip install dist/")
        assert commands == block_with("README.md", "pip install dist/")
        commands = commands.replace("./dev package", f"./dev package --output {folder}/dist")
        return install(commands.replace(" dist/", f" {folder}/dist/"), folder, ROOT)
    commands = block_with("docs/install.md", "pip install git+")
    return install(commands.replace("https://git.example.org/kdyno", ROOT.as_uri()), folder, folder)


@pytest.fixture
def machine(tmp_path):
    with Elsewhere(tmp_path) as machine:
        yield machine


def test_run_builds_checks_and_times(venv, machine):
    kernels = [
        shutil.copy(KERNELS / f"{n}.c", machine.folder) for n in ("naive", "drops_last_term")
    ]
    outcome = machine.run(
        venv / "bin/kdyno", "run", *kernels, *MATMUL, "--reference", kernels[0], "--json"
    )
    rows = outcome.expect(1)
    assert statuses(rows) == ["ok", "wrong_result"]
    assert rows[0]["method"]["sandboxed"]


def test_tune_exports_a_kernel(venv, machine):
    flags = ("--target", "llvm -num-cores=1", "--trials", "24", "--export", "out", "--json")
    rows = machine.run(venv / "bin/kdyno", "tune", "matmul:m=32,n=32,k=32", *flags).expect(0)
    assert (rows[-1]["trials"], rows[-1]["failures"]) == (24, {})
    assert (machine.folder / "out/libkernel.so").is_file()


def test_the_package_measures_a_kernel(venv, machine):
    outcome = machine.run(venv / "bin/python", "-c", SCRIPT)
    assert outcome.stdout == "True True\n", outcome.stderr


def test_uninstalling_leaves_no_file(venv):
    pip = [venv / "bin/python", "-I", "-m", "pip"]
    subprocess.run([*pip, "uninstall", "--yes", "kdyno"], check=True)
    assert [path for path in venv.rglob("*") if "kdyno" in str(path.relative_to(venv))] == []
