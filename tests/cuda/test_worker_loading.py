"""Each kind of artifact, loaded by the real worker over the driver's double."""

import subprocess

import pytest

from tests.cuda.driver_double import TOOLCHAIN
from tests.cuda.simulated import DOUBLING, LARGE_SHARED, LAUNCH, TEMPLATE, GpuFarm, tensors
from tests.harness import PROGRAMS


@pytest.fixture(scope="module")
def images(tmp_path_factory):
    """The instances of a template in a namespace, as each kind of device code."""
    folder = tmp_path_factory.mktemp("images")
    for tool, *arguments in [
        ("nvcc", "-arch=sm_80", "-ptx", TEMPLATE, "-o", "scale.ptx"),
        ("ptxas", "-arch=sm_90", "scale.ptx", "-o", "scale.cubin"),
        ("fatbinary", "--create=scale.fatbin", "--image3=kind=elf,sm=90,file=scale.cubin"),
    ]:
        subprocess.run([TOOLCHAIN / "bin" / tool, *arguments], cwd=folder, check=True)
    return folder


def scale(gpu, image, entry):
    return gpu.one(image, "--entry", entry, *LAUNCH, *tensors(), *gpu.reference())


@pytest.mark.parametrize("kind", ["ptx", "cubin", "fatbin"])
def test_a_template_is_found_by_its_name_in_the_source(gpu, images, kind):
    row = scale(gpu, images / f"scale.{kind}", "scale<float,2>")
    assert (row["status"], row["checked"]) == ("ok", True), row


def test_a_missing_or_ambiguous_entry_lists_the_choices(gpu, images):
    for entry in ["scale", "shrink"]:
        row = scale(gpu, images / "scale.cubin", entry)
        assert row["status"] == "load_error"
        assert "scaling::scale<float, 3>" in row["message"]


def test_a_driver_that_cannot_list_functions_nor_read_new_ptx(tmp_path, images):
    with GpuFarm(tmp_path, version=12020) as farm:
        assert scale(farm, images / "scale.cubin", "scaling::scale<float, 2>")["status"] == "ok"
        row = scale(farm, images / "scale.ptx", "scale<float, 2>")
        assert row["status"] == "load_error"
        assert "send a cubin" in row["message"]


def test_a_cubin_that_was_cut_short(gpu, images):
    short = gpu.folder / "short.cubin"
    short.write_bytes((images / "scale.cubin").read_bytes()[:2000])
    row = scale(gpu, short, "scale<float, 2>")
    assert (row["status"], "damaged" in row["message"]) == ("load_error", True)


@pytest.mark.parametrize(
    ("scalars", "cause"),
    [
        ([], "it takes 4 arguments, and was given 3"),
        (["--scalar", "f64=2"], "argument 3 has 4 bytes"),
    ],
)
def test_arguments_that_do_not_fit_are_refused(gpu, scalars, cause):
    row = gpu.one(DOUBLING, "--entry", "scales", *LAUNCH, *tensors(), *scalars)
    assert row["status"] == "load_error"
    assert cause in row["message"]


def test_a_block_whose_registers_do_not_fit(gpu):
    launch = ["--grid", "1", "--block", "1024"]
    row = gpu.one(DOUBLING, "--entry", "scales", *launch, *tensors(), "--scalar", "f32=2")
    assert row["status"] == "load_error"
    assert "with 72 registers each" in row["message"]


def test_dynamic_shared_memory_beyond_48_kib_and_what_a_kernel_uses(gpu):
    arguments = [*LAUNCH, "--shared", "65536", *tensors(), *gpu.reference()]
    row = gpu.one(LARGE_SHARED, "--entry", "large_shared", *arguments)
    assert row["status"] == "ok", row
    used = {"registers": 72, "shared_bytes": 65536, "local_bytes": 16, "spill_bytes": 0}
    assert used.items() <= row["gpu"].items()


@pytest.mark.parametrize("arch", ["sm_60", "sm_90", "sm_120"])
def test_the_workers_own_kernels_assemble(arch, tmp_path):
    """The double runs only their twins."""
    strings = (PROGRAMS / "kdyno-zygote").read_bytes().split(b"\0")
    (ptx,) = (string for string in strings if b".entry KdynoInspect" in string)
    (tmp_path / "rig.ptx").write_bytes(ptx)
    subprocess.run([TOOLCHAIN / "bin/ptxas", f"-arch={arch}", "rig.ptx"], cwd=tmp_path, check=True)
