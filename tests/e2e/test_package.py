"""`./dev package`, and what it makes on a machine that has nothing else of kdyno."""

import os
import re
import shutil
import subprocess
import tarfile
import venv
from pathlib import Path

import pytest

from tests.harness import KERNELS, PROGRAMS, ROOT, statuses
from tests.harness.elsewhere import TOOLCHAIN, Elsewhere, can_hide_folders
from tests.harness.kernels import CLANG, MATMUL, compile_c
from tests.harness.manual import block_with

pytestmark = pytest.mark.skipif(PROGRAMS != ROOT / ".build/bin", reason="not the plain build")


def package(output, *flags):
    command = [ROOT / "dev", "package", "--output", output, "--level", "0", *flags]
    env = {**os.environ, "KDYNO_NO_BUILD": "1"}
    return subprocess.run(command, env=env, capture_output=True, text=True)


@pytest.fixture(scope="module")
def packed(tmp_path_factory):
    # The limit is meant for the best compression, which takes minutes.
    done = package(tmp_path_factory.mktemp("dist"), "--limit", "200")
    assert done.returncode == 0, done.stderr
    return done


@pytest.fixture(scope="module")
def tree(packed, tmp_path_factory):
    folder = tmp_path_factory.mktemp("unpacked") / "a folder: with blanks"
    with tarfile.open(packed.stdout.strip(), "r:xz") as archive:
        archive.extractall(folder, filter="data")
    (tree,) = folder.iterdir()
    return tree


@pytest.fixture
def elsewhere(tmp_path):
    if not can_hide_folders():
        pytest.skip("user namespaces are not allowed here")
    with Elsewhere(tmp_path) as machine:
        yield machine.run


def test_it_measures_in_a_sandbox_with_the_checkout_and_the_toolchain_hidden(
    tree, elsewhere, tmp_path
):
    names = ("naive", "tiled", "drops_last_term", "opens_socket", "null_store")
    kernels = [
        compile_c((KERNELS / f"{name}.c").read_text(), tmp_path / f"{name}.o", "-c", cc=CLANG)
        for name in names
    ]
    link = tmp_path / "kdyno"
    link.symlink_to(tree / "bin/kdyno")

    rows = elsewhere(link, "run", *kernels, *MATMUL, "--reference", kernels[0], "--json").expect(1)
    assert statuses(rows) == ["ok", "ok", "wrong_result", "forbidden", "crash"]
    assert rows[1]["checked"]
    assert rows[1]["time_s"] > 0
    assert rows[1]["method"]["sandboxed"]


def test_it_tunes_and_exports_with_its_own_llvm_and_xgboost(tree, elsewhere, tmp_path):
    # Enough trials for the search to train its model.
    flags = ("--target", "llvm -num-cores=1", "--trials", "24", "--export", "out", "--json")
    rows = elsewhere(tree / "bin/kdyno", "tune", "matmul:m=32,n=32,k=32", *flags).expect(0)
    assert (rows[-1]["trials"], rows[-1]["failures"]) == (24, {})
    assert (tmp_path / "out/libkernel.so").is_file()


@pytest.mark.skipif(not Path("/usr/bin/c++").exists(), reason="the system has no compiler")
def test_it_builds_with_the_machines_own_compiler(tree, elsewhere, tmp_path):
    (tmp_path / "copy.cc").write_text(
        "#include <vector>\nvoid kernel(float* x, float* y) { *y = std::vector{*x}.at(0); }"
    )
    command = (tree / "bin/kdyno", "run", "copy.cc", "--in", "f32", "--out", "f32", "--json")
    assert statuses(elsewhere(*command).expect(0)) == ["ok"]


def test_every_program_loads_its_own_libraries_before_any_others(tree, elsewhere, tmp_path):
    (tmp_path / "libstdc++.so.6").write_text("not a library")
    for program in PROGRAMS.glob("kdyno*"):
        trace = elsewhere(
            "env", "LD_TRACE_LOADED_OBJECTS=1", f"LD_LIBRARY_PATH={tmp_path}",
            tree / "bin" / program.name,
        )  # fmt: skip
        assert trace.code == 0, trace.stderr
        loaded = re.findall(r"(\S+) => (.*)", trace.stdout)
        foreign = {name.split(".")[0] for name, path in loaded if not path.startswith(str(tree))}
        assert "libc" in foreign
        assert foreign <= {"libc", "libdl", "libm", "libpthread", "librt"}


@pytest.fixture(scope="module")
def environment(packed, tmp_path_factory):
    """Has the wheel, and borrows this Python's packages. tests/system tries a bare one."""
    folder = tmp_path_factory.mktemp("venv")
    venv.create(folder, system_site_packages=True)
    (wheel,) = Path(packed.stdout.strip()).parent.glob("kdyno-*-py3-none-manylinux_*_x86_64.whl")
    pip = [folder / "bin/python", "-I", "-m", "pip", "--quiet"]
    subprocess.run([*pip, "install", "--no-index", wheel], check=True)
    return folder


def test_the_wheel_installs_all_that_the_archive_holds(environment, tree, elsewhere):
    for path in tree.rglob("*"):
        if path.is_file():
            assert (environment / path.relative_to(tree)).read_bytes() == path.read_bytes()
    assert elsewhere(environment / "bin/kdyno", "workers", "--json").expect(0)


def test_the_wheels_package_finds_its_program_without_path(environment, elsewhere, tmp_path):
    script = "import kdyno\nwith kdyno.connect() as farm: print(kdyno.__file__, farm.workers())"
    env = {"PATH": "/usr/bin:/bin", "KDYNO_DATA": tmp_path / "data"}
    printed = subprocess.check_output(
        [environment / "bin/python", "-c", script], env=env, text=True
    )
    assert printed.startswith(str(environment))


def test_no_file_names_a_folder_of_this_machine(tree):
    folders = [os.fsencode(folder) + b"/" for folder in (ROOT, TOOLCHAIN.parent)]
    for path in tree.rglob("*"):
        for folder in folders:
            if path.is_file() and folder in (content := path.read_bytes()):
                # A checkout in /src is not named by grpc/src/.
                assert not re.search(rb"(?<![\w.-])" + re.escape(folder), content), path


def test_licences_travel_with_shared_and_static_libraries(tree):
    folder = tree / "share/doc/kdyno/third_party"
    assert "Apache License" in (folder / "libgrpc/LICENSE").read_text()
    assert "Apache License" in (folder / "libxgboost/LICENSE").read_text()
    assert "LLVM Exceptions" in (folder / "llvmdev/LICENSE.TXT").read_text()
    assert "GNU GENERAL PUBLIC LICENSE" in (folder / "libstdcxx/COPYING3").read_text()
    assert re.search(r"^libseccomp .*: LGPL", (folder / "INDEX").read_text(), re.MULTILINE)


def test_it_unpacks_and_runs_as_the_docs_say(packed, tmp_path):
    (tmp_path / "dist").symlink_to(Path(packed.stdout.strip()).parent)
    commands = block_with("docs/install.md", "tar -xf")
    printed = subprocess.check_output(["bash", "-ec", commands], cwd=tmp_path, text=True)
    assert printed.startswith("kdyno ")


def test_the_docs_state_the_glibc_that_it_needs(packed):
    (needed,) = re.findall(r"glibc [\d.]+ or later", packed.stderr)
    assert needed in (ROOT / "docs/install.md").read_text()


@pytest.fixture
def programs(tmp_path):
    (tmp_path / "programs").mkdir()
    return tmp_path / "programs"


def test_an_archive_over_the_limit_fails_and_leaves_no_earlier_one(programs, tmp_path):
    shutil.copy("/bin/true", programs / "kdyno")
    archive = Path(package(tmp_path, "--programs", programs).stdout.strip())
    assert archive.is_file()

    done = package(tmp_path, "--programs", programs, "--limit", "0.001")
    assert done.returncode == 1
    assert "must stay under 0.001 MiB" in done.stderr
    assert not archive.exists()
    assert not list(tmp_path.glob("*.whl"))


@pytest.mark.parametrize(
    ("library", "complaint"),
    [("libnvrtc.so.12", "at run time"), ("libabsent.so.1", "the toolchain does not have")],
)
def test_it_refuses_a_program_that_needs(library, complaint, programs, tmp_path):
    program = shutil.copy("/bin/true", programs / "kdyno")
    subprocess.run([TOOLCHAIN / "bin/patchelf", "--add-needed", library, program], check=True)
    done = package(tmp_path, "--programs", programs)
    assert done.returncode == 1
    assert f"kdyno needs {library}" in done.stderr
    assert complaint in done.stderr
