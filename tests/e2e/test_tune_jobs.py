"""A tuning job outlives its command, and ends with its best so far."""

import os
import pty
import signal
import subprocess

from tests.harness import PROGRAMS, Outcome, wait_until


def job(cli, job_id):
    return next(row for row in cli("jobs").expect(0) if row["id"] == job_id)


def await_a_kernel(cli):
    """Returns the id of the one unfinished job."""
    rows = wait_until(
        lambda: [row for row in cli("jobs", "--unfinished").rows if "time_s" in row], "a kernel"
    )
    return rows[0]["id"]


def test_wait_follows_a_detached_job_and_writes_its_result(farm):
    farm.write("one.txt", "probabilities softmax:m=4,n=20")
    job_id = farm.plain("tune", "one.txt", "--trials", "3", "--detach").stdout.strip()
    [row] = farm("wait", job_id, "--export", "out", "--report", "r.html").expect(0)
    assert (row["id"], row["state"], row["trials"]) == (job_id, "finished", 3)
    assert "void probabilities(" in (farm.folder / "out/probabilities/probabilities.h").read_text()
    assert job_id in (farm.folder / "r.html").read_text()
    listed = job(farm, job_id)
    assert (listed["kind"], listed["name"]) == ("tuning", "probabilities")
    assert listed["time_s"] == row["time_s"]


def test_ctrl_c_cancels_and_still_exports_the_best(farm):
    tune = farm.start("tune", "matmul:m=30,n=50,k=70", "--time", "1h", "--export", "kept", "--json")
    job_id = await_a_kernel(farm)
    os.killpg(tune.pid, signal.SIGINT)
    [row] = Outcome.of(tune).expect(-signal.SIGINT)
    assert (row["id"], row["state"], row["checked"]) == (job_id, "cancelled", True)
    assert (farm.folder / "kept/libkernel.so").exists()


def test_a_job_outlives_a_killed_command_until_it_is_cancelled(farm):
    tune = farm.start("tune", "matmul:m=70,n=50,k=30", "--time", "1h")
    job_id = await_a_kernel(farm)
    tune.kill()
    tune.wait()
    trials = job(farm, job_id)["trials"]
    wait_until(lambda: job(farm, job_id)["trials"] > trials, "more trials")
    [row] = farm("cancel", job_id).expect(0)
    assert (row["state"], row["checked"]) == ("cancelled", True)
    assert farm("wait", job_id).expect(0) == [row]


def test_jobs_lists_both_kinds_newest_first(farm):
    [tuning] = farm("tune", "softmax:m=2,n=9", "--trials", "1").expect(0)
    [future] = farm("run", "--op", "softmax:m=2,n=9").expect(0)
    assert [row["kind"] for row in farm("jobs", "--limit", "2").expect(0)] == ["batch", "tuning"]
    assert tuning["id"] in farm.plain("jobs").stdout
    for words, cause in [
        ((tuning["id"], future["id"]), "not both"),
        ((future["id"], "--export", "out"), "tuning job"),
        (("t" + "0" * 13,), "t" + "0" * 13),
    ]:
        outcome = farm("wait", *words)
        assert outcome.expect(2) == []
        assert cause in outcome.stderr


def test_only_a_terminal_gets_a_bar(farm):
    words = "tune", "matmul:m=20,n=20,k=20", "--time", "1s"
    assert "\r" not in farm(*words).stderr
    ours, theirs = pty.openpty()
    subprocess.run(
        [PROGRAMS / "kdyno", *words],
        env={**farm.env, "TERM": "xterm"},
        stdout=subprocess.DEVNULL,
        stderr=theirs,
        timeout=120,
    )
    os.write(theirs, b"end")
    shown = b""
    while not shown.endswith(b"end"):
        shown += os.read(ours, 4096)
    os.close(ours)
    os.close(theirs)
    assert b"\r\x1b[Ktuning [" in shown
