"""What the tests over the driver's double share."""

from pathlib import Path

import psutil

from tests.cuda import driver_double
from tests.harness import ROOT, Farm

DOUBLING = Path(__file__).parent / "kernels/doubling.cu"
GPU_KERNELS = ROOT / "tests/gpu/kernels"
FAULTY = GPU_KERNELS / "faulty.cu"
TEMPLATE = GPU_KERNELS / "template.cu"
LARGE_SHARED = GPU_KERNELS / "large_shared.cu"
TWICE = GPU_KERNELS / "twice.cu"
SOURCES = [DOUBLING, FAULTY, TEMPLATE, LARGE_SHARED, TWICE]

LAUNCH = ["--grid", "4", "--block", "32"]


def tensors(n=1000, y="--out"):
    """x, y and n."""
    return ["--in", f"f32:{n}", y, f"f32:{n}", "--scalar", f"i32={n}"]


def use_double(cli, sources=SOURCES, **settings):
    """Gives the double to the workers that `cli` starts from now on."""
    cli.double = cli.folder / "double"
    cli.env.update(driver_double.environment(cli.double, sources, **settings))
    return cli


class GpuFarm(Farm):
    """A coordinator with one worker over the double."""

    def __init__(self, folder, *flags, **settings):
        super().__init__(folder)
        try:
            self.worker = use_double(self, **settings).start_worker("--device", "cuda:0", *flags)
        except BaseException:
            self.close()
            raise

    def run(self, *args):
        """The rows of `kdyno run`, during which no rule of the driver's was broken."""
        outcome = self("run", *args, "--target", "cuda")
        assert outcome.code in (0, 1), outcome.stderr
        assert "driver double" not in outcome.stdout + self.worker.errors()
        return outcome.rows

    def one(self, *args):
        (row,) = self.run(*args)
        return row

    def sandboxes(self):
        children = psutil.Process(self.worker.pid).children(recursive=True)
        return {child for child in children if child.name() == "kdyno-sandbox"}

    def sleeps(self, nanoseconds, *args):
        arguments = [*tensors(), "--scalar", f"i32={nanoseconds}"]
        return self.one(DOUBLING, "--entry", "sleeps", *LAUNCH, *arguments, *args)

    def library_file(self):
        path = self.folder / "library.so"
        if not path.exists():
            flags = ["-shared", f"-L{self.double}", "-Wl,--no-as-needed", "-l:libcuda.so.1"]
            driver_double.compile_to(path, DOUBLING.with_name("library.cc"), *flags)
        return path

    def library(self, entry, *args):
        return self.one(self.library_file(), "--entry", entry, *tensors(), *args)

    def reference(self, body="y[i] = 2 * x[i]", extra=""):
        """Flags for a reference on the CPU."""
        loop = f"for (int i = 0; i < n; i++) {body};"
        source = f"void kernel(float* x, float* y, int n{extra}) {{ {loop} }}"
        return ["--reference", self.write("reference.c", source), "--reference-entry", "kernel"]
