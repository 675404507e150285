"""TLS, tokens and roles."""

import shlex
import stat

import grpc
import psutil
import pytest

import kdyno
from tests.harness import Cli, Farm, Lab, statuses, wait_until
from tests.harness.api import (
    KERNEL,
    MADE_UP_WORKER,
    METHODS,
    Api,
    digest_of,
    made_up_batch,
    refusal,
)
from tests.harness.kernels import DOUBLES, VECTORS

Code = grpc.StatusCode
SOFTMAX = "softmax:m=2,n=16"
FOR_ADMINS = {
    name for name, one in METHODS.items() if one.containing_service.name == "AdminService"
}
ROLES = {name: {"client", "admin"} for name in METHODS} | {name: {"admin"} for name in FOR_ADMINS}
ROLES |= {"Work": {"worker"}, "Download": {"client", "worker", "admin"}}


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    with Lab(tmp_path_factory.mktemp("lab")) as lab:
        lab.worker = lab.start_worker()
        lab.tokens = {
            role: lab.grant(f"a-{role}", "--role", role)
            for role in ("client", "worker", "admin", "monitor")
        }
        lab.tokens["revoked"] = lab.grant("gone", "--role", "admin")
        lab("access", "revoke", "gone").expect(0)
        lab.doubles = lab.write("doubles.c", DOUBLES)
        yield lab


@pytest.mark.parametrize("name", METHODS)
def test_every_call_needs_a_token_of_the_right_role(shared, name):
    first = [{"hello": {"protocol": 2, "worker": MADE_UP_WORKER}}] if name == "Work" else []
    for kind, token in {"none": None, "unknown": "kdyno_guess", **shared.tokens}.items():
        with Api(shared, token) as api:
            error = refusal(lambda: getattr(api, name)(*first))
        code = error.code() if error else Code.OK
        if kind in ROLES[name]:
            assert code in (Code.OK, Code.INVALID_ARGUMENT, Code.NOT_FOUND), kind
        else:
            known = kind in ("client", "worker", "admin", "monitor")
            assert code == (Code.PERMISSION_DENIED if known else Code.UNAUTHENTICATED), kind


def test_no_call_shows_or_touches_what_is_another_users(shared):
    own, other = shared.grant("first"), shared.grant("second")
    job = shared("tune", SOFTMAX, "--trials", "2", KDYNO_TOKEN=own).expect(0)[-1]["id"]
    digest, batch = digest_of(KERNEL), made_up_batch(2)
    workload = {"workload": {"spelling": SOFTMAX}}
    with (
        Api(shared, own) as first,
        Api(shared, other) as second,
        Api(shared, shared.tokens["admin"]) as admin,
    ):
        ids = [first.Run(**batch, request_id="same").batch_id]
        by_id = {
            "Poll": lambda api: api.Poll(ids=ids),
            "Watch": lambda api: api.Watch(ids=[ids[0] + "-1"]),
            "Cancel": lambda api: api.Cancel(ids=[ids[0] + "-1"]),
            "Download": lambda api: api.Download(digests=[digest]),
            "Tune": lambda api: api.Tune({"attach": {"id": job}}),
            "CancelTuning": lambda api: api.CancelTuning(id=job),
            "GetBest": lambda api: api.GetBest(**workload),
        }
        for name, call in by_id.items():
            assert refusal(lambda: call(second)).code() == Code.NOT_FOUND, name  # noqa: B023
        assert [one.HasField("result") for one in first.Poll(ids=ids).futures] == [False] * 2
        for name in ("Cancel", *by_id):
            assert refusal(lambda: by_id[name](first)) is None, name  # noqa: B023

        assert second.FindMissing(digests=[digest]).digests == [digest]
        one = batch["inputs"][0]
        for call in (lambda: second.Run(inputs=[one]), lambda: second.Compare(a=one, b=one)):
            assert refusal(call).code() == Code.FAILED_PRECONDITION
        assert not second.ListBatches().batches
        assert not second.ListTunings().tunings
        assert not list(second.ExportRecords())
        assert second.Run(**batch, request_id="same").batch_id != ids[0]
        records = [record for some in first.ExportRecords() for record in some.records]
        assert second.ImportRecords({"records": records}).added == len(records) > 0
        assert [one.owner for one in admin.ListBatches(limit=2).batches] == ["second", "first"]
        assert admin.Poll(ids=ids).futures

    tried = {
        *by_id,
        "FindMissing",
        "Run",
        "Compare",
        "ListBatches",
        "ListTunings",
        "ExportRecords",
        "ImportRecords",
    }
    assert METHODS.keys() - FOR_ADMINS - tried == {"Attach", "ListWorkers", "Upload", "Work"}


def test_revoking_ends_open_calls(shared):
    tokens = shared.grant("brief"), shared.grant("brief", "--role", "worker")
    with Api(shared, tokens[0]) as client, Api(shared, tokens[1]) as worker:
        attachment, stream = client.Attach(), worker.join(name="brief", labels={})
        next(attachment), next(stream)
        shared("access", "revoke", "BRIEF").expect(0)
        stream.say(heartbeat={})
        for call in (attachment, stream):
            assert refusal(lambda: call).code() == Code.UNAUTHENTICATED  # noqa: B023
    assert "brief" not in shared.worker_names()


def test_clients_measure_with_a_token(shared):
    token = shared.tokens["client"]
    file = shared.write("token.txt", f"\ufeff{token}\r\n")
    run = ("run", shared.doubles, *VECTORS)
    assert statuses(shared(*run, KDYNO_TOKEN="", KDYNO_TOKEN_FILE=file).expect(0)) == ["ok"]
    with kdyno.connect(shared.address, token=token, ca=shared.ca) as farm:
        assert farm.run([kdyno.Schedule.default(SOFTMAX)])[0].result().ok
    with pytest.raises(kdyno.FarmError, match="revoked"):
        kdyno.connect(shared.address, token=shared.tokens["revoked"], ca=shared.ca)


def test_each_mistake_names_its_remedy(shared, tmp_path):
    with Cli(tmp_path) as stranger, Farm(tmp_path / "plain") as plain:
        foreign = stranger("init").expect(0)[0]["ca"]
        for variables, code, remedy in [
            ({"KDYNO_TOKEN": ""}, 3, "put yours in KDYNO_TOKEN"),
            ({"KDYNO_TOKEN": shared.worker_token}, 3, "not a worker's"),
            ({"KDYNO_TOKEN": "two words"}, 2, "not one word"),
            ({"KDYNO_CA": ""}, 3, "set KDYNO_CA"),
            ({"KDYNO_CA": foreign}, 3, "not trusted"),
            ({"KDYNO_CA": shared.doubles}, 2, "cannot read a certificate"),
            ({"KDYNO_COORDINATOR": plain.address}, 3, "does not use TLS"),
        ]:
            outcome = shared("workers", **variables)
            assert (outcome.code, remedy in outcome.stderr) == (code, True), outcome.stderr


def test_no_secret_reaches_a_file_a_command_line_or_a_sandbox(shared):
    shared("run", shared.doubles, *VECTORS).expect(0)
    secrets = [shared.worker_token, shared.env["KDYNO_TOKEN"], *shared.tokens.values()]
    texts = [shared.coordinator.errors(), shared.worker.errors(), " ".join(shared.worker.args)]
    for folder in (shared.coordinator_data, shared.folder / shared.worker.name):
        texts += [path.read_text("latin-1") for path in folder.rglob("*") if path.is_file()]
    zygotes = psutil.Process(shared.worker.pid).children()
    assert zygotes
    texts += [repr([zygote.environ(), zygote.cmdline()]) for zygote in zygotes]
    assert not [secret for secret in secrets for text in texts if secret in text]
    for path in shared.coordinator_data.rglob("*"):
        assert stat.S_IMODE(path.stat().st_mode) & 0o077 == 0, path


def test_it_listens_beyond_loopback_only_with_tls_and_tokens(embedded):
    serve = ("serve", "--listen", "0.0.0.0:0")
    refused = embedded.plain(*serve)
    assert (refused.code, "with no tokens" in refused.stderr) == (2, True)
    embedded("init").expect(0)
    (embedded.data / "tls").rename(embedded.folder / "elsewhere")
    refused = embedded.plain(*serve)
    assert (refused.code, "with no TLS" in refused.stderr) == (2, True)
    assert "tls.crt" in embedded.plain(*serve, "--tls", embedded.folder).stderr


def test_no_embedded_coordinator_starts_on_a_farms_folder(embedded):
    embedded("init").expect(0)
    refused = embedded.plain("workers")
    assert (refused.code, "start `kdyno serve`" in refused.stderr) == (3, True), refused.stderr


def test_the_steps_after_init_name_a_data_folder_that_was_given(embedded):
    assert "--data" not in embedded.plain("init").stdout
    steps = embedded.plain("init", "--data", "the farm's").stdout.splitlines()
    commands = [shlex.split(line) for line in steps if line.startswith("  kdyno ")]
    assert [words[1] for words in commands] == ["serve", "access"]
    for words in commands:
        assert words[-2:] == ["--data", str(embedded.folder / "the farm's")]


def test_init_again_keeps_the_authority_and_the_tokens(lab):
    assert "in use" in lab("init", "--data", lab.coordinator_data).stderr
    lab.coordinator.stop()
    assert "is no host" in lab("init", "--data", lab.coordinator_data, "--host", "a:1").stderr
    (again,) = lab("init", "--data", lab.coordinator_data, "--host", "farm.example").expect(0)
    assert again == {"ca": lab.ca}
    renewed = lab.plain("init", "--data", lab.coordinator_data).stdout
    assert "is for farm.example, " in renewed
    assert renewed.count("::1") == 1
    lab.start_coordinator()
    wait_until(lambda: lab("workers").code == 0, "the coordinator")
    # On the coordinator's machine, the data folder is the credential.
    local = lab(
        "access", "list", "--data", lab.coordinator_data, KDYNO_COORDINATOR="", KDYNO_TOKEN=""
    )
    assert [row["user"] for row in local.expect(0)] == ["admin", "workers"]
