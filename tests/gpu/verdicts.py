"""Good kernels of every form, and faulty ones of every verdict."""

import functools

from .checks import Check, Skipped, require
from .machine import KERNELS, find_cuda_tool, last_lines

N = 2048
LAUNCH = ("--grid", "8", "--block", "256")
ON_CPU = ("--reference", KERNELS / "twice.c", "--reference-entry", "kernel")
ON_GPU = ("--reference", KERNELS / "twice.cu", "--reference-entry", "twice")
MATMUL = ("-D", "N=128", "--in", "f32:128x128", "--in", "f32:128x128", "--out", "f32:128x128")


def vectors(n=N):
    return ("--in", f"f32:{n}", "--out", f"f32:{n}", "--scalar", f"i32={n}")


def expect(rows, *statuses, checked=True):
    """Returns the rows if they have these statuses, and each `ok` one has a time and a check."""
    require(len(rows) == len(statuses), f"{len(rows)} results for {len(statuses)} candidates")
    for number, (row, status) in enumerate(zip(rows, statuses, strict=True), 1):
        name = f"{row['name']} ({number} of {len(rows)})"
        said = f"{row['message']}\n{last_lines(row['output'])}".rstrip()
        require(row["status"] == status, f"{name} is {row['status']}, not {status}: {said}")
        if status == "ok":
            require(row["time_s"] > 0, f"{name} took no time")
            require(row["checked"] or not checked, f"{name} was not checked: {said}")
    return rows


def kernel(name):
    """The arguments that name a file's kernel, which is called as its file is."""
    return (KERNELS / f"{name}.cu", "--entry", name)


def faulty(*faults):
    """The arguments for one candidate with each of these faults."""
    values = ",".join(f"Fault::k{fault.title().replace('_', '')}" for fault in faults)
    return (KERNELS / "faulty.cu", "--entry", "faulty<FAULT>", "-D", f"FAULT={values}")


def doubling(machine, *arguments, launch=LAUNCH, reference=ON_CPU, n=N):
    """Runs kernels that should compute y = 2 x."""
    return machine.kdyno("run", *arguments, *vectors(n), *launch, *reference)


def good(machine, name, *flags, **options):
    return expect(doubling(machine, *kernel(name), *flags, **options), "ok")[0]


def host_function(machine, name):
    find_cuda_tool("nvcc")
    return doubling(machine, KERNELS / f"{name}.cu", launch=())


def nvcc(machine, source, form):
    output = machine.scratch / f"{source}.{form}"
    arch = machine.farm()["target"]["arch"]
    flags = (f"--{form}", f"--gpu-architecture={arch}", "-o", output)
    machine.succeed(find_cuda_tool("nvcc"), KERNELS / f"{source}.cu", *flags)
    return output


def cpu_reference(machine):
    row = good(machine, "twice")
    return f"{row['time_s'] * 1e6:.2f} us on {row['device_model']}"


def gpu_reference(machine):
    expect(doubling(machine, *faulty("none", "one_wrong"), reference=ON_GPU), "ok", "wrong_result")


def op_reference(machine):
    flags = ("--grid", "8,8", "--block", "16,16")
    op = ("--op", "matmul:m=128,n=128,k=128")
    expect(machine.kdyno("run", *kernel("matmul"), *flags, *op), "ok")


def large_output(machine):
    n = 1 << 21  # Over a quarter of L2.
    wide = ("--grid", "1024", "--block", "256")
    rows = doubling(machine, *faulty("none", "one_wrong"), launch=wide, reference=ON_GPU, n=n)
    mismatch = expect(rows, "ok", "wrong_result")[1]["mismatch"]
    require((mismatch["index"], mismatch["count"]) == ([n - 3], 1), f"it blames {mismatch}")


def comparison_on_gpu(machine):
    """The host judges each first call, so only a later fault shows that the GPU's check works."""
    rows = doubling(machine, *faulty("none", "first_call_only"), n=1 << 15)
    expect(rows, "ok", "wrong_result")


def sandboxed(machine):
    row = good(machine, "twice")
    require(row["method"]["sandboxed"], f"kernels run unconfined:\n{machine.worker_log()}")


def usage(machine):
    lean, spilling = (good(machine, name)["gpu"] for name in ("twice", "spills"))
    require(0 < lean["registers"] < spilling["registers"], f"registers: {lean}, {spilling}")
    require(lean["spill_bytes"] == 0 < spilling["spill_bytes"], f"spills: {lean}, {spilling}")
    require(lean["local_bytes"] == 0 < spilling["local_bytes"], f"local: {lean}, {spilling}")
    require(lean.get("sm_clock_mhz", 0) > 0, f"NVML gave no clock: {lean}")


def templates(machine):
    flags = ("--entry", "scaling::scale<float,FACTOR>", "-D", "FACTOR=2,3")
    launch = ("--grid", "12/FACTOR", "--block", "64*FACTOR")
    expect(doubling(machine, KERNELS / "template.cu", *flags, launch=launch), "ok", "wrong_result")


def large_shared_memory(machine):
    row = good(machine, "large_shared", "--shared", "65536")
    require(row["gpu"]["shared_bytes"] >= 65536, f"it reports {row['gpu']}")


def prebuilt(form, machine):
    file = nvcc(machine, "template", form)
    for factor, status in ((2, "ok"), (3, "wrong_result"), (4, "load_error")):
        entry = f"scaling::scale<float, {factor}>"
        expect(doubling(machine, file, "--entry", entry), status)


def several_launches(machine):
    expect(host_function(machine, "several_launches"), "ok")


def other_stream(machine):
    (row,) = expect(host_function(machine, "other_stream"), "ok")
    require(row["time_s"] > 1.9e-3, f"2 ms of work were timed as {row['time_s'] * 1e3:.3f} ms")


def cublas(machine):
    home = find_cuda_tool("nvcc").resolve().parents[1]
    if not any([*home.glob("include/cublas_v2.h"), *home.glob("targets/*/include/cublas_v2.h")]):
        raise Skipped(f"{home} has no cuBLAS")
    flags = ("--timeout", "40s", "--reference", KERNELS / "matmul.c")
    expect(machine.kdyno("run", KERNELS / "cublas.cu", *MATMUL, *flags), "ok")


def cold(machine):
    # One block waits for each load in turn, and so shows where it came from.
    one_block = {"launch": ("--grid", "1", "--block", "256"), "n": 1 << 14}
    warm = good(machine, "twice", **one_block)
    flushed = good(machine, "twice", "--cold", **one_block)
    times = f"{flushed['time_s'] * 1e6:.1f} us cold, {warm['time_s'] * 1e6:.1f} us warm"
    require(flushed["method"]["cold"] and flushed["time_s"] > 1.1 * warm["time_s"], times)
    return times


def fixed_timing(machine):
    row = good(machine, "twice", "--number", "10", "--repeat", "4")
    require(len(row["samples_s"]) == 4, f"it took the samples {row['samples_s']}")


def comparison(machine):
    flags = ("-D", "ROUNDS=50000,55000", *vectors(), *LAUNCH)
    (row,) = machine.kdyno("compare", *kernel("chain"), *flags)
    expect([row["a"], row["b"]], "ok", "ok", checked=False)
    found = f"10% more work is {row['verdict']}, at {row['speedup']:.3f}x"
    require(row["verdict"] == "slower", found)
    return found


def fault(name, status, machine):
    """Its neighbours in the batch are unharmed, and so is the next batch."""
    timeout = "3s" if status == "timeout" else "10s"
    rows = doubling(machine, *faulty("none", name, "none"), "--timeout", timeout)
    expect(rows, "ok", status, "ok")
    good(machine, "twice")
    attempts = [row["attempts"] for row in rows]
    require(max(attempts) == 1, f"the worker was lost: the attempts were {attempts}")
    machine.figures["message"] = rows[1]["message"]


def host_fault(name, status, machine):
    expect(host_function(machine, name), status)
    good(machine, "twice")


def stale_shared(machine):
    for entry in ("stale_shared", "stale_maximum"):
        flags = ("--entry", entry, "--shared", "1024")
        expect(doubling(machine, KERNELS / "stale_shared.cu", *flags), "wrong_result")


def damaged_cubin(machine):
    file = nvcc(machine, "twice", "cubin")
    file.write_bytes(file.read_bytes()[:1000])
    expect(doubling(machine, file, *kernel("twice")), "load_error", "ok")


def faulty_reference(machine):
    traps = ("--reference", KERNELS / "faulty.cu", "--reference-entry", "faulty<Fault::kTrap>")
    expect(doubling(machine, *kernel("twice"), reference=traps), "reference_error")


def refused_worker(machine, **variables):
    flags = ("--coordinator", machine.farm()["address"], "--allow-unconfined")
    job = machine.command(machine.program, "worker", "--device", "cuda:0", *flags, **variables)
    require(job.status > 0 and job.errors, job.complaint())
    return job.errors


def second_worker(machine):
    said = refused_worker(machine)
    require("another kdyno worker" in said, f"it says: {said}")


def hidden_gpu(machine):
    said = refused_worker(machine, CUDA_VISIBLE_DEVICES="")
    require("CUDA_VISIBLE_DEVICES" in said, f"it says: {said}")


def embedded(machine):
    machine.stop_farm()
    expect(machine.rows("run", *kernel("twice"), *vectors(), *LAUNCH, *ON_CPU), "ok")


def named(function, limit_s=30):
    return Check(function.__name__, function, limit_s)


GOOD = [
    named(cpu_reference, 60),
    *map(named, (sandboxed, gpu_reference, op_reference, usage, templates, large_shared_memory)),
    *(Check(form, functools.partial(prebuilt, form)) for form in ("ptx", "cubin")),
    *map(named, (several_launches, other_stream, cold, fixed_timing, comparison)),
    named(comparison_on_gpu),
    named(large_output, 60),
    named(cublas, 60),
]

KERNEL_FAULTS = {
    "undeclared": "build_error",
    "one_wrong": "wrong_result",
    "does_nothing": "wrong_result",
    "first_call_only": "wrong_result",
    "writes_past_output": "bad_write",
    "writes_before_output": "bad_write",
    "modifies_input": "bad_write",
    "illegal_access": "crash",
    "misaligned_store": "crash",
    "trap": "crash",
    "endless": "timeout",
}
HOST_FAULTS = {
    "opens_socket": "forbidden",
    "leaks_memory": "out_of_memory",
    "refused_launch": "load_error",
}

FAULTY = [
    *(
        Check(name, functools.partial(function, name, status))
        for function, faults in ((host_fault, HOST_FAULTS), (fault, KERNEL_FAULTS))
        for name, status in faults.items()
    ),
    *map(named, (stale_shared, damaged_cubin, faulty_reference)),
]

# The embedded worker outlives its command by a moment, and holds the GPU, so it comes last.
WORKERS = [named(second_worker, 15), named(hidden_gpu, 15), named(embedded)]
