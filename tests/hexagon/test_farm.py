"""The simulator as a worker: how it starts, and what is sent to it."""

import os
import re

import kdyno
from tests.harness import Cli, Farm, statuses
from tests.harness.kernels import CORES, DOUBLES
from tests.hexagon.kernels import VECTORS, copying


def test_one_coordinator_routes_a_mixed_batch(empty_farm: Farm) -> None:
    empty_farm.start_worker(name="cpu")
    empty_farm.start_worker("--device", "hexagon-sim", "--cpus", CORES[0], name="dsp")
    targets = ["llvm", "hexagon", "qcom/hexagon-v66", "llvm", "qcom/hexagon-v65"]
    arguments = [kdyno.In("f32:64"), kdyno.Out("f32:64")]
    with kdyno.connect(empty_farm.address) as farm:
        inputs = [kdyno.Input(kdyno.Source(DOUBLES), arguments, target=one) for one in targets]
        results = [future.result() for future in farm.run(inputs)]
    assert [(result.status, result.worker, result.simulated) for result in results] == [
        ("ok", "cpu", False) if target == "llvm" else ("ok", "dsp", True) for target in targets
    ]

    # Each kind has a table of its own, and so a best of its own.
    text = empty_farm.plain("wait", results[0].id, results[1].id).stdout
    assert len(re.findall(r"\b1\.00x", text)) == 2


def test_a_worker_offers_what_its_qemu_runs_on_every_core(simulator: Farm) -> None:
    [worker] = simulator("workers").expect(0)
    assert worker["target"]["kind"] == "hexagon"
    assert "+hvx-length128b" in worker["target"]["mattr"]
    assert re.fullmatch(r"Hexagon V\d+ simulated by QEMU \d+\.\d+", worker["device_model"])
    assert worker["sandboxed"]


def test_routing_ignores_cores_and_vtcm_and_refuses_a_later_core(simulator: Farm) -> None:
    flags = simulator.write("copy.c", copying()), *VECTORS[:4], "--queue-timeout", "50ms"
    large = "hexagon -mcpu=hexagonv66 -num-cores=64 -vtcm-capacity=99999999"
    assert statuses(simulator("run", *flags, "--target", large).expect(0)) == ["ok"]
    [row] = simulator("run", *flags, "--target", "hexagon -mcpu=hexagonv81").expect(1)
    assert row["status"] == "no_worker"
    assert "is older than hexagonv81" in row["message"]


def test_the_embedded_default_starts_a_simulator(embedded: Cli) -> None:
    [row] = embedded("run", embedded.write("copy.c", copying()), *VECTORS).expect(0)
    assert row["worker"].endswith("-hexagon-sim")


def test_without_qemu_the_message_says_what_to_install(embedded: Cli) -> None:
    embedded.env["PATH"] = os.devnull
    del embedded.env["KDYNO_TOOLCHAIN"]
    worker = embedded("worker", "--device", "hexagon-sim")
    assert (worker.code, "apt-get install qemu-user" in worker.stderr) == (2, True)
    [row] = embedded("run", "--op", "matmul:m=4,n=4,k=4", "--target", "hexagon").expect(1)
    assert (row["status"], "qemu-user" in row["message"]) == ("no_worker", True)
    tuning = embedded("tune", "matmul:m=4,n=4,k=4", "--target", "hexagon")
    assert "qemu-user" in tuning.stdout + tuning.stderr


def test_a_simulator_that_cannot_run_the_harness_is_not_offered(embedded: Cli) -> None:
    embedded.write("qemu-hexagon", "#!/bin/sh\necho qemu-hexagon version 5.2.0").chmod(0o755)
    embedded.env["PATH"] = f"{embedded.folder}:{embedded.env['PATH']}"
    worker = embedded("worker", "--device", "hexagon-sim")
    assert (worker.code, "QEMU 7.2 or later" in worker.stderr) == (2, True)
