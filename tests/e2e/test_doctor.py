"""`kdyno doctor`, with each fault really there."""

import fcntl
import os
import shutil
import signal
import socket
import ssl
import subprocess
import threading
from contextlib import ExitStack, suppress
from datetime import UTC, datetime, timedelta

import psutil
import pytest

from tests.cuda.simulated import use_double
from tests.harness import PROGRAMS, Farm, Lab, Outcome, Process, is_alive
from tests.harness.kernels import CORES, compile_c

MACHINE = ["compiler", "generator", "sandbox", "governor", "noise", "gpu", "qemu"]
FARM = ["coordinator", "certificate", "token", "workers"]
BARE = {"PATH": "/nowhere", "KDYNO_TOOLCHAIN": "/nowhere"}
OPENSSL = os.environ["KDYNO_TOOLCHAIN"] + "/bin/openssl"

# Runs a command as if Linux had no Landlock.
WITHOUT_LANDLOCK = """
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <unistd.h>
int main(int count, char** words) {
  struct sock_filter rules[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), BPF_JUMP(BPF_JMP | BPF_JEQ, 444, 0, 1),
      BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | ENOSYS), BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)};
  prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, rules});
  return execv(words[1], words + 1);
}"""


def checks_of(outcome, code):
    """Each check as "STATUS: MESSAGE -> REMEDY", by its name."""
    rows = outcome.expect(code)
    assert [row["check"] for row in rows] == MACHINE + FARM
    assert all(row["remedy"] for row in rows if row["status"] in ("warning", "failed"))
    return {row["check"]: "{status}: {message} -> {remedy}".format(**row) for row in rows}


def says(check, status, *phrases):
    return check.startswith(status) and all(phrase in check for phrase in phrases)


def doctor_as(command, cli, code, **variables):
    env = cli.env | {name: str(value) for name, value in variables.items()}
    return checks_of(Outcome.of(Process([*command, "doctor", "--json"], cli.folder, env)), code)


@pytest.fixture(scope="module")
def lone_doctor(tmp_path_factory):
    """Runs a `kdyno` that lacks its other programs and a compiler, and so gets to the farm fast."""
    program = shutil.copy(PROGRAMS / "kdyno", tmp_path_factory.mktemp("alone"))
    return lambda cli, code, **variables: doctor_as([program], cli, code, **BARE, **variables)


@pytest.fixture(scope="module")
def secured(tmp_path_factory):
    with Lab(tmp_path_factory.mktemp("lab")) as lab:
        yield lab


def certify(folder, host="IP:127.0.0.1", first_day=-1, last_day=365):
    """Makes a certificate that is its own authority, and returns its path."""
    folder.mkdir()
    start, end = (
        f"{datetime.now(UTC) + timedelta(days):%Y%m%d%H%M%SZ}" for days in (first_day, last_day)
    )
    command = f"""req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -subj /CN=trial
        -addext subjectAltName={host} -not_before {start} -not_after {end}
        -keyout tls.key -out tls.crt"""
    subprocess.run([OPENSSL, *command.split()], cwd=folder, check=True, capture_output=True)
    return folder / "tls.crt"


def test_a_sound_machine_passes_and_keeps_no_trace(embedded):
    temp = embedded.folder / "temp"
    temp.mkdir()
    checks = checks_of(embedded("doctor", TMPDIR=temp), 0)
    assert says(checks["compiler"], "ok", "clang", "C and C++")
    assert says(checks["generator"], "ok")
    assert says(checks["sandbox"], "ok")
    assert says(checks["qemu"], "ok", "QEMU")
    assert "%" in checks["noise"]
    assert all(says(checks[name], "skipped") for name in FARM)
    assert not embedded.data.exists()
    assert not list(temp.iterdir())
    assert not [one for one in psutil.process_iter(["cmdline"]) if str(temp) in str(one.info)]


def test_ctrl_c_leaves_nothing_either(embedded):
    temp = embedded.folder / "temp"
    temp.mkdir()
    embedded.write("cc", "#!/bin/sh\n[ $1 = --version ] || { : >$0.ran; exec /bin/sleep 600; }")
    (embedded.folder / "cc").chmod(0o755)
    doctor = embedded.start("doctor", TMPDIR=temp, PATH=embedded.folder, KDYNO_TOOLCHAIN="/nowhere")
    doctor.await_condition((embedded.folder / "cc.ran").exists, "the compiler to start")
    started = psutil.Process(doctor.pid).children(recursive=True)
    doctor.send_signal(signal.SIGINT)
    outcome = Outcome.of(doctor)
    assert (outcome.code, outcome.stdout) == (-signal.SIGINT, "")
    assert not list(temp.iterdir())
    assert not any(map(is_alive, started))


def test_no_compiler_fails_and_no_qemu_does_not(embedded):
    outcome = embedded.plain("doctor", **BARE)
    assert outcome.code == 1
    lines = [" ".join(line.split()) for line in outcome.stdout.splitlines()]
    assert lines[0].startswith("failed compiler cannot find the compiler")
    assert lines[1].startswith("-> install gcc or clang")
    assert lines[2].startswith("ok generator")
    assert any(line.startswith("skipped qemu") for line in lines)


def test_programs_that_are_there_but_do_not_work(embedded):
    for name, script in {
        "cc": "[ $1 = --version ] || { echo 'math.h: No such file'; exit 1; }",
        "qemu-hexagon": "echo qemu-hexagon version 5.2.0",
    }.items():
        embedded.write(name, f"#!/bin/sh\n{script}").chmod(0o755)
    checks = checks_of(embedded("doctor", PATH=embedded.folder, KDYNO_TOOLCHAIN="/nowhere"), 1)
    assert says(checks["compiler"], "failed", "math.h: No such file", "headers")
    assert says(checks["qemu"], "failed", "apt-get install qemu-user")


def test_a_broken_installation(embedded, lone_doctor):
    checks = lone_doctor(embedded, 1)
    assert says(checks["generator"], "failed", "kdyno-compiler", "install kdyno again")
    assert says(checks["sandbox"], "failed", "kdyno-coordinator", "install kdyno again")


def test_a_linux_without_landlock(embedded):
    without = compile_c(WITHOUT_LANDLOCK, embedded.folder / "without")
    checks = doctor_as([without, PROGRAMS / "kdyno"], embedded, 1)
    assert says(checks["sandbox"], "failed", "Linux 5.13", "--allow-unconfined")
    assert says(checks["compiler"], "ok")


def test_it_keeps_off_cores_that_are_being_timed(embedded):
    with ExitStack() as leases:
        for cpu in CORES:
            lease = os.open(f"/sys/devices/system/cpu/cpu{cpu}", os.O_RDONLY)
            leases.callback(os.close, lease)
            fcntl.flock(lease, fcntl.LOCK_EX)
        checks = checks_of(embedded("doctor"), 0)
    assert says(checks["compiler"], "skipped", "every core")
    assert says(checks["noise"], "skipped", "every core")
    assert says(checks["sandbox"], "ok")


def test_each_state_of_the_gpus_driver(embedded):
    use_double(embedded, sources=[])

    def gpu(code, **variables):
        return checks_of(embedded("doctor", **variables), code)["gpu"]

    assert says(gpu(0), "ok", "Driver double", "CUDA source builds")
    assert says(gpu(0, CUDA_VISIBLE_DEVICES=""), "skipped", "CUDA_VISIBLE_DEVICES")
    assert says(gpu(1, CUDA_DOUBLE_VERSION=11080), "failed", "CUDA 11.8", "525 or later")


def test_a_farm_from_empty_to_working_to_drained(secured, lone_doctor):
    checks = lone_doctor(secured, 1)
    assert says(checks["coordinator"], "ok", secured.address, "with kdyno")
    assert says(checks["certificate"], "ok", "trusted until", "localhost", "127.0.0.1")
    assert says(checks["token"], "ok")
    assert says(checks["workers"], "warning", f"kdyno worker --coordinator {secured.address}")

    worker = secured.start_worker()
    assert says(checks_of(secured("doctor"), 0)["workers"], "ok", "1 connected")
    secured("drain", worker.name).expect(0)
    assert says(lone_doctor(secured, 1)["workers"], "warning", f"kdyno resume {worker.name}")
    worker.stop()


def test_a_token_is_not_called_good_by_a_farm_that_takes_any(farm):
    checks = checks_of(farm("doctor", KDYNO_TOKEN="nonsense"), 0)
    assert says(checks["token"], "skipped", "none is needed")


def test_each_kind_of_token(secured, lone_doctor):
    checks = checks_of(secured("doctor", KDYNO_TOKEN=secured.worker_token, **BARE), 0)
    assert says(checks["compiler"], "warning")
    assert says(checks["token"], "ok", "worker's")
    assert says(checks["workers"], "skipped")

    revoked = secured.grant("ada")
    secured("access", "revoke", "ada").expect(0)
    for token, cause in {"": "needed", "kdyno_wrong": "unknown", revoked: "revoked"}.items():
        checks = lone_doctor(secured, 3, KDYNO_TOKEN=token)
        assert says(checks["token"], "failed", cause, "KDYNO_TOKEN")
        assert says(checks["certificate"], "ok")


def test_only_one_side_uses_tls(secured, empty_farm, lone_doctor):
    check = lone_doctor(secured, 3, KDYNO_CA="")["certificate"]
    assert says(check, "failed", "the coordinator uses TLS", "KDYNO_CA")
    check = lone_doctor(empty_farm, 3, KDYNO_CA=secured.ca)["certificate"]
    assert says(check, "failed", "does not use it", "KDYNO_CA=none")
    assert says(lone_doctor(empty_farm, 1)["certificate"], "skipped")


def test_another_authority(secured, tmp_path, lone_doctor):
    check = lone_doctor(secured, 3, KDYNO_CA=certify(tmp_path / "other"))["certificate"]
    assert says(check, "failed", "kdyno authority, is not trusted", "ca.crt")


@pytest.mark.parametrize(
    ("properties", "code", "expected"),
    [
        ({"host": "DNS:elsewhere"}, 3, ("failed", "other hosts: elsewhere", "init --host")),
        ({"last_day": 29}, 1, ("warning", "expires on", "kdyno init")),
        ({"last_day": 31}, 1, ("ok",)),
        ({"first_day": 2}, 3, ("failed", "not valid before", "clock")),
    ],
)
def test_a_certificates_hosts_and_dates(tmp_path, lone_doctor, properties, code, expected):
    certificate = certify(tmp_path / "tls", **properties)
    with Farm(tmp_path / "farm", "--tls", certificate.parent) as farm:
        assert says(lone_doctor(farm, code, KDYNO_CA=certificate)["certificate"], *expected)


def test_an_expired_certificate(embedded, lone_doctor):
    # A coordinator would not start with it, so this stands for one that has run for years.
    certificate = certify(embedded.folder / "tls", first_day=-9, last_day=-2)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, certificate.with_suffix(".key"))
    context.set_alpn_protocols(["h2"])
    with context.wrap_socket(socket.create_server(("127.0.0.1", 0)), server_side=True) as server:
        done = threading.Event()

        def shake_hands():
            while not done.is_set():
                with suppress(OSError):
                    server.accept()[0].close()

        server.settimeout(0.05)
        threading.Thread(target=shake_hands, daemon=True).start()
        address = "{}:{}".format(*server.getsockname())
        checks = lone_doctor(embedded, 3, KDYNO_COORDINATOR=address, KDYNO_CA=certificate)
        done.set()
    assert says(checks["certificate"], "failed", "expired on", "kdyno init")


def test_a_closed_port_and_a_silent_one(embedded, lone_doctor):
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        embedded.env["KDYNO_COORDINATOR"] = "{}:{}".format(*port.getsockname())
        checks = lone_doctor(embedded, 3)
        assert says(checks["coordinator"], "failed", "Connection refused", "kdyno serve")
        assert all(says(checks[name], "skipped") for name in FARM[1:])
        port.listen()
        assert says(lone_doctor(embedded, 3)["coordinator"], "failed", "no answer", "firewall")


def test_a_wrong_call_prints_no_checks(secured):
    for variables, cause in [
        ({"KDYNO_COORDINATOR": "farm"}, "HOST:PORT"),
        ({"KDYNO_CA": "missing.crt"}, "missing.crt"),
    ]:
        outcome = secured("doctor", **variables)
        assert outcome.expect(2) == []
        assert cause in outcome.stderr
