"""The coordinator's limits and quotas, just below and above, with its memory capped."""

import resource

import grpc
import pytest

import kdyno
from tests.harness import Farm, Lab, Outcome, statuses
from tests.harness.api import Api, digest_of, made_up_batch, refusal
from tests.harness.kernels import DOUBLES, VECTORS

MIB = 1 << 20


@pytest.fixture(scope="module")
def capped(tmp_path_factory):
    with (
        Farm(tmp_path_factory.mktemp("capped"), "--max-artifact", "100M") as farm,
        Api(farm) as api,
    ):
        resource.prlimit(farm.coordinator.pid, resource.RLIMIT_DATA, (1024 * MIB, 1024 * MIB))
        yield api
        assert farm.coordinator.poll() is None


def expect_limit(call, words):
    error = refusal(call)
    assert (error.code(), words in error.details()) == (grpc.StatusCode.RESOURCE_EXHAUSTED, True)


def test_an_artifacts_size(capped):
    def upload(size):
        digest = digest_of(bytes(size))
        chunks = (
            {
                "chunk": {
                    "digest": digest,
                    "data": bytes(min(MIB, size - at)),
                    "last": at + MIB >= size,
                }
            }
            for at in range(0, size, MIB)
        )
        return capped.Upload(stream=chunks)

    upload(100 * MIB)
    expect_limit(lambda: upload(100 * MIB + 1), "over the limit of 100 MiB")


def test_a_batchs_length(capped):
    batch = capped.Run(**made_up_batch(50_000)).batch_id
    expect_limit(lambda: capped.Run(**made_up_batch(50_001)), "the limit is 50000")
    assert len(capped.Poll(ids=[batch]).futures) == 50_000
    expect_limit(lambda: capped.Poll(ids=[batch, f"{batch}-0"]), "over 50000")


def test_a_messages_size(capped):
    batch = made_up_batch(1)
    capped.Run(
        inputs=batch["inputs"], artifacts=[*batch["artifacts"], {"data": bytes(64 * MIB - 1024)}]
    )
    expect_limit(lambda: capped.Run(artifacts=[{"data": bytes(64 * MIB)}]), "larger than max")


def test_clients_obey_the_rate(tmp_path):
    with Lab(tmp_path, "--max-rate", "4") as lab:
        token = lab.grant("hasty")
        with Api(lab, token) as api:

            def exhaust():
                return next(filter(None, (refusal(api.ListBatches) for _ in range(10_000))))

            error = exhaust()
            assert "4 calls a second" in error.details()
            assert 0 < int(dict(error.trailing_metadata())["retry-after-ms"]) <= 250
            assert lab("jobs", KDYNO_TOKEN=token).expect(0) == []
            exhaust()
            with kdyno.connect(lab.address, token=token, ca=lab.ca) as farm:
                assert farm.workers() == []


def test_a_client_waits_for_its_quota(lab):
    token = lab.grant("eager")
    lab("access", "set", "eager", "--max-queued", "2").expect(0)
    run = ("run", lab.write("doubles.c", DOUBLES), *VECTORS, "--json")
    lab.start_worker()
    too_many = lab.plain(*run, "-D", "V=1,2,3", KDYNO_TOKEN=token)
    assert (too_many.code, "split it" in too_many.stderr) == (3, True)
    with Api(lab, token) as api:
        stuck = api.Run(**made_up_batch(2)).batch_id
        command = lab.start(*run, KDYNO_TOKEN=token)
        command.await_condition(lambda: "and has 2; trying again" in command.errors(), "a notice")
        api.Cancel(ids=[stuck])
    assert statuses(Outcome.of(command).expect(0)) == ["ok"]

    lab("access", "set", "eager", "--daily", "1us").expect(0)
    for words in (run, ("tune", "softmax:m=2,n=16")):
        command = lab.start(*words, KDYNO_TOKEN=token)
        command.await_condition(lambda: "of device time" in command.errors(), "a notice")  # noqa: B023
    users = {row["user"]: row for row in lab("access", "list").expect(0)}
    assert users["eager"]["device_seconds"] > users["eager"]["daily_device_s"] == 1e-6
