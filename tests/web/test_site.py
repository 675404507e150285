"""Who gets what from `serve --web`. tests/system/test_browser.py has the page itself."""

import re
import socket
import subprocess
from urllib.parse import urlsplit

import pytest

from tests.harness import ROOT, Farm, Lab, wait_until
from tests.harness.api import Api, made_up_batch
from tests.web.site import WEB, answer_inputs, get, url_of, view

VIEWS = ["farm", "batches", "tunings"]


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    with Lab(tmp_path_factory.mktemp("lab"), *WEB) as lab:
        roles = ("client", "worker", "admin", "monitor")
        lab.tokens = {role: lab.grant(f"a-{role}", "--role", role) for role in roles}
        yield lab


@pytest.fixture(scope="module")
def open_farm(tmp_path_factory):
    with Farm(tmp_path_factory.mktemp("farm"), *WEB) as farm:
        yield farm


@pytest.mark.parametrize(
    ("path", "roles"),
    [("/metrics", {"monitor", "admin"}), *((f"/api/{one}", {"client", "admin"}) for one in VIEWS)],
)
def test_data_needs_a_token_of_the_right_role(lab, path, roles):
    for role, token in lab.tokens.items():
        assert get(lab, path, token).status == (200 if role in roles else 403), role
    for token in (None, "kdyno_guess"):
        assert get(lab, path, token).status == 401
    assert get(lab, f"{path}?token={lab.tokens['admin']}").status == 401


def test_a_revoked_token_stops_working(lab):
    token = lab.grant("brief")
    assert get(lab, "/api/farm", token).status == 200
    lab("access", "revoke", "brief").expect(0)
    refused = get(lab, "/api/farm", token)
    assert (refused.status, "revoked" in refused.text) == (401, True)


def test_the_health_check_and_the_pages_files_need_no_token(lab):
    assert get(lab, "/healthz").status == 200
    for file in (ROOT / "server/web/page").iterdir():
        answer = get(lab, "/" + file.name.replace("index.html", ""))
        assert answer.text == file.read_text(), file
        assert "default-src 'none'" in answer.headers["Content-Security-Policy"]
        assert not re.findall(r"https?://(?!www\.w3\.org/)", answer.text), file


def test_users_see_only_their_own_work(lab):
    own, other, admin = lab.grant("first"), lab.grant("second"), lab.tokens["admin"]
    tune = ("tune", "softmax:m=2,n=16", "--queue-timeout", "600s", "--detach")
    job = lab.plain(*tune, KDYNO_TOKEN=own).stdout.strip()
    with Api(lab, own) as api:
        batch = api.Run(**made_up_batch(3)).batch_id
    for path in (f"/api/batch?id={batch}", f"/api/tuning?id={job}"):
        assert [get(lab, path, token).status for token in (own, admin, other)] == [200, 200, 404]
    for token, count in [(own, 1), (admin, 1), (other, 0)]:
        assert len(view(lab, "batches", token)) == len(view(lab, "tunings", token)) == count
    queues = {
        token: {user["name"]: user["queued"] for user in view(lab, "farm", token)["users"]}
        for token in (own, other, admin)
    }
    assert (queues[own], queues[other]) == ({"first": 3}, {"second": 0})
    assert queues[admin].items() >= {"first": 3, "second": 0}.items()
    assert "workers" not in queues[admin]


def test_a_certificates_whole_chain_is_served(tmp_path):
    def issue(name, *flags):
        key = [
            "-newkey",
            "ec",
            "-pkeyopt",
            "ec_paramgen_curve:P-256",
            "-noenc",
            "-keyout",
            f"{name}.key",
        ]
        command = [
            "openssl",
            "req",
            "-x509",
            *key,
            "-subj",
            f"/CN={name}",
            "-out",
            f"{name}.crt",
            *flags,
        ]
        subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
        return (tmp_path / f"{name}.crt").read_text()

    issue("root")
    middle = issue("middle", "-CA", "root.crt", "-CAkey", "root.key")
    leaf = issue(
        "tls", "-CA", "middle.crt", "-CAkey", "middle.key", "-addext", "subjectAltName=IP:127.0.0.1"
    )
    (tmp_path / "tls.crt").write_text(leaf + middle)
    with Farm(tmp_path / "farm", *WEB, "--tls", tmp_path) as farm:
        farm.env["KDYNO_CA"] = str(tmp_path / "root.crt")
        assert url_of(farm).startswith("https://")
        assert get(farm, "/healthz").status == 200


def test_the_rate_limit_applies(tmp_path):
    with Lab(tmp_path, *WEB, "--max-rate", "0.1") as lab:
        token = lab.env["KDYNO_TOKEN"]
        refused = wait_until(
            lambda: (answer := get(lab, "/api/farm", token)).status != 200 and answer, "a refusal"
        )
        assert (refused.status, 0 < int(refused.headers["Retry-After"]) <= 10) == (429, True)
        assert get(lab, "/healthz").status == 200


@pytest.mark.parametrize("path", ["/metrics", "/api/batches"])
def test_a_farm_with_no_tokens_answers_no_other_site(open_farm, path):
    port = urlsplit(url_of(open_farm)).port
    allowed = get(open_farm, path, Host=f"localhost:{port}", Sec_Fetch_Site="same-origin")
    assert allowed.status == 200
    assert "Access-Control-Allow-Origin" not in allowed.headers
    assert get(open_farm, path, Host=f"rebound.example.org:{port}").status == 403
    for site in ("cross-site", "same-site"):
        assert get(open_farm, path, Sec_Fetch_Site=site).status == 403


@pytest.mark.parametrize(
    ("path", "status", "words"),
    [
        ("/nothing", 404, "no such page"),
        ("/api/nothing", 404, "no such page"),
        ("/../jobs.db", 404, "no such page"),
        ("/api/batch?id=%ff", 404, "no batch has the id"),
        ("/api/tuning", 404, "no tuning job has the id"),
        ("/api/batches?limit=-1", 400, "limit is a whole number"),
        ("/api/batch?ranked=99999999999", 400, "ranked is a whole number"),
    ],
)
def test_a_bad_request_is_told_why(open_farm, path, status, words):
    answer = get(open_farm, path)
    assert (answer.status, words in answer.text) == (status, True), answer.text


def test_nothing_can_be_sent_to_it(open_farm):
    assert get(open_farm, "/api/farm", method="POST").status == 405


@pytest.mark.parametrize(
    ("name", "opening"),
    [("open_farm", b"GET / HTTP/1.1\r\nSlow: "), ("lab", b"\x16\x03\x01\x3f\xff")],
    ids=["in a request", "in a handshake"],
)
def test_a_peer_that_drips_bytes_is_dropped(request, name, opening):
    url = urlsplit(url_of(request.getfixturevalue(name)))
    with socket.create_connection((url.hostname, url.port), timeout=0.5) as peer:
        peer.sendall(opening)

        def is_dropped():
            try:
                peer.sendall(b"x")
                return peer.recv(4096) == b""
            except TimeoutError:
                return False
            except ConnectionError:
                return True

        wait_until(is_dropped, "the coordinator to hang up")


def test_a_ranking_is_sorted_across_pages_as_results_come(open_farm):
    def result_of(name):
        number = int(name)
        if number % 10 == 0:
            return {"status": "STATUS_CRASH" if number % 20 else "STATUS_TIMEOUT", "message": name}
        simulation = {"simulation": {"packets": 1}} if number > 195 else {}
        time_s = (200 - number) * 1e-6
        return {"status": "STATUS_OK", "time_s": time_s, "samples_s": [time_s] * 500, **simulation}

    with Api(open_farm) as api:
        request = made_up_batch(1)
        request["inputs"] = [request["inputs"][0] | {"name": str(i)} for i in range(200)]
        path = f"batch?id={api.Run(**request).batch_id}"

        def done():
            seen = view(open_farm, path)
            return seen["ranked"]["total"] + seen["failed"]["total"]

        assert done() == 0
        worker = api.join()
        answer_inputs(worker, 1, result_of)
        answer_inputs(worker, 200 - wait_until(done, "the first group"), result_of)
        wait_until(lambda: done() == 200, "the rest")
    pages = [view(open_farm, f"{path}&ranked={page}") for page in (0, 1, 2, 99)]
    rows = [row for page in pages for row in page["ranked"]["rows"]]
    measured = [number for number in range(195, 0, -1) if number % 10]
    assert [int(row["name"]) for row in rows] == [*measured, 199, 198, 197, 196]
    assert [row["best_s"] for row in rows] == pytest.approx([5e-6] * len(measured) + [1e-6] * 4)
    assert (rows[0]["samples"], len(rows[0]["result"]["samples_s"])) == (500, 120)
    assert pages[0]["failures"] == [
        {"status": "crash", "count": 10},
        {"status": "timeout", "count": 10},
    ]


def test_a_port_that_cannot_be_used_is_refused_with_its_flag(embedded, open_farm):
    for address, words in [
        ("0.0.0.0:0", "with no tokens, whoever can reach 0.0.0.0:0"),
        ("8080", "--web: '8080' is not HOST:PORT"),
        (urlsplit(url_of(open_farm)).netloc, "choose another with --web"),
    ]:
        refused = embedded.plain("serve", "--listen", "127.0.0.1:0", "--web", address)
        assert (refused.code, refused.stdout, words in refused.stderr) == (2, "", True), refused
