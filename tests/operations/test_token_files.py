"""`serve --tokens`."""

import secrets

import grpc
import pytest

from tests.harness import Farm
from tests.harness.api import Api, refusal
from tests.web.site import WEB, get


@pytest.fixture
def folder(tmp_path):
    """With a secret for each role, behind a link as in a mounted Kubernetes Secret."""
    (tmp_path / "tokens/..data").mkdir(parents=True)
    for role in ("admin", "worker", "monitor"):
        (tmp_path / "tokens/..data" / role).write_text(secrets.token_hex(16) + "\n")
        (tmp_path / "tokens" / role).symlink_to(f"..data/{role}")
    return tmp_path / "tokens"


def restart(farm):
    farm.coordinator.stop()
    farm.start_coordinator()


def is_unknown(farm, token):
    with Api(farm, token) as api:
        error = refusal(api.ListWorkers)
    return error is not None and error.code() == grpc.StatusCode.UNAUTHENTICATED


def test_each_file_is_a_token_of_its_role_until_it_changes(folder, tmp_path):
    old = {file.name: file.read_text().strip() for file in (folder / "..data").iterdir()}
    with Farm(tmp_path / "farm", "--tokens", folder, *WEB) as farm:
        assert is_unknown(farm, None)
        assert get(farm, "/metrics", old["monitor"]).status == 200
        with Api(farm, old["worker"]) as api:
            assert next(api.join()).HasField("welcome")
        farm.env["KDYNO_TOKEN"] = old["admin"]
        granted = farm("access", "grant", "ada").expect(0)[0]["token"]
        farm("access", "set", "admin", "--share", "3").expect(0)
        assert "change its file" in farm("access", "revoke", "workers").stderr

        farm.env["KDYNO_TOKEN"] = secrets.token_hex(16)
        (folder / "admin").write_text(farm.env["KDYNO_TOKEN"])
        (folder / "worker").unlink()
        restart(farm)
        assert [is_unknown(farm, old[role]) for role in ("admin", "worker", "monitor")] == [
            True,
            True,
            False,
        ]
        assert not is_unknown(farm, granted)
        assert {row["user"]: row["share"] for row in farm("access", "list").expect(0)}["admin"] == 3


def test_a_start_without_the_files_lets_nobody_in(folder, tmp_path):
    with Farm(tmp_path / "farm", "--tokens", folder) as farm:
        farm.serve_flags = ()
        restart(farm)
        assert is_unknown(farm, None)
        assert is_unknown(farm, (folder / "admin").read_text().strip())


@pytest.mark.parametrize(
    "secret", ["", "\n", "fifteen-letters", "two words of some length", "é" * 20]
)
def test_a_poor_secret_is_refused_and_not_quoted(embedded, folder, secret):
    (folder / "worker").write_text(secret)
    refused = embedded.plain("serve", "--listen", "127.0.0.1:0", "--tokens", folder)
    assert refused.code == 2
    assert f"{folder}/worker: a secret is one word of 16 to" in refused.stderr
    assert not secret.strip() or secret not in refused.stderr


def test_other_mistakes_name_their_remedy(embedded, folder):
    def error(*flags):
        refused = embedded.plain("serve", "--listen", "127.0.0.1:0", *flags)
        assert refused.code == 2
        return refused.stderr

    assert "has no file named admin" in error("--tokens", folder / "missing")
    assert "give --tls DIR" in error("--tokens", folder, "--listen", "0.0.0.0:0")
    (folder / "monitor").write_text((folder / "admin").read_text())
    assert "also another role's" in error("--tokens", folder)
    # None of those has made the folder a farm's, on which this would be refused.
    embedded("jobs").expect(0)


def test_a_secret_may_be_saved_as_windows_does(folder, tmp_path):
    secret = secrets.token_hex(16)
    (folder / "admin").write_bytes(f"\ufeff{secret}\r\n".encode())
    with Farm(tmp_path / "farm", "--tokens", folder) as farm:
        assert not is_unknown(farm, secret)


def test_init_makes_tokens_for_a_folder_that_had_only_files(folder, tmp_path):
    with Farm(tmp_path / "farm", "--tokens", folder) as farm:
        farm.coordinator.stop()
        assert "admin_token" in farm("init", "--data", farm.coordinator_data).expect(0)[0]
