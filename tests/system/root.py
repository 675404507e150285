"""A file system of a test's own, in place of a machine or an image: a folder over the host's /usr.

The checkout and the toolchain are not in it. Its mounts exist only for the command that runs there.
"""

import functools
import os
import shlex
import shutil
import subprocess
from pathlib import Path

from tests.harness import PROGRAMS, ROOT, Outcome, Process

PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

_SYSTEM = ("bin", "sbin", "lib", "lib64")
_SETTINGS = ("alternatives", "group", "login.defs", "pam.d", "passwd", "security")
_DEVICES = ("null", "zero", "urandom")


@functools.cache
def archive_in(folder):
    """Packs the programs under test, once."""
    flags = ["--programs", PROGRAMS, "--output", folder, "--level", "0", "--limit", "500"]
    env = os.environ | {"KDYNO_NO_BUILD": "1"}
    subprocess.run([ROOT / "dev", "package", *flags], env=env, check=True)
    (archive,) = folder.glob("*-x86_64.tar.xz")
    return archive


def packed_archive(tmp_path_factory):
    return archive_in(tmp_path_factory.getbasetemp() / "archive-for-deploying")


class Root:
    def __init__(self, folder):
        self.folder = folder
        self.path = folder / "root"
        for name in ("usr/local/bin", "etc/systemd/system", "dev", "proc", "sys", "tmp", "run"):
            (self.path / name).mkdir(parents=True)
        (self / "/tmp").chmod(0o1777)
        for name in _SYSTEM:
            (self.path / name).symlink_to(f"usr/{name}")
        for name in _DEVICES:
            (self / f"/dev/{name}").touch()
        (self / "/dev/stdin").symlink_to("/proc/self/fd/0")
        subprocess.run(["cp", "-a", *_SETTINGS, self / "/etc"], cwd="/etc", check=True)
        self.resolve("localhost")

    def __truediv__(self, path):
        """Where the host sees a path of this file system."""
        return self.path / str(path).lstrip("/")

    def resolve(self, host):
        with (self / "/etc/hosts").open("a") as hosts:
            print("127.0.0.1", host, file=hosts)

    def start(self, command, env=None, user=None, mounts=()):
        """Starts a command as the first process of a new namespace, as in a container.

        `mounts` holds (the host's folder, its path here, "ro" or "rw"). A `user` such as (uid, gid)
        gets no capabilities, can gain none, and can write only to those mounts.
        """
        mounts = [(f"/usr/{name}", f"/usr/{name}", "ro") for name in _SYSTEM] + list(mounts)
        for _, path, _ in mounts:
            (self / path).mkdir(parents=True, exist_ok=True)
        mounts += [(f"/dev/{name}", f"/dev/{name}", "rw") for name in _DEVICES]
        steps = [["mount", "--bind", self.path, self.path]]
        steps += [["mount", "--bind", "-o", how, source, self / to] for source, to, how in mounts]
        steps += [["mount", "-t", "proc", "proc", self / "/proc"]]
        steps += [["mount", "-t", "sysfs", "-o", "ro", "sysfs", self / "/sys"]]
        steps += [["mount", "-o", f"remount,bind,{'ro' if user else 'rw'}", self.path]]
        steps += [["exec", "chroot", self.path, *_confined(command, env or {}, user)]]
        script = "\n".join(shlex.join(map(str, step)) for step in steps)
        unshare = ["unshare", "--mount", "--pid", "--kill-child", "sh", "-ec", script]
        return Process(unshare, self.folder)

    def run(self, script, **options):
        """Runs a shell script to its end, and returns what it printed."""
        outcome = Outcome.of(self.start(["sh", "-ec", script], **options))
        assert outcome.code == 0, outcome
        return outcome.stdout

    def add(self, source, path):
        (self / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, self / path)


def first_process(process):
    """The id of the command that Root.start started."""
    children = Path(f"/proc/{process.pid}/task/{process.pid}/children")
    return int(process.await_condition(children.read_text, "its command"))


def run_beside(process, command, env, user):
    """The exit status of a command in the namespaces of one that Root.start started."""
    enter = ["nsenter", f"--target={first_process(process)}", "--mount", "--pid", "--root", "--wd"]
    return subprocess.run([*enter, *_confined(command, env, user)]).returncode


def _confined(command, env, user):
    variables = [f"{name}={value}" for name, value in ({"PATH": PATH} | env).items()]
    privileges = ["--clear-groups", "--no-new-privs", "--bounding-set=-all", "--inh-caps=-all"]
    drop = ["setpriv", f"--reuid={user[0]}", f"--regid={user[1]}", *privileges] if user else []
    return [*drop, "env", "-i", *variables, *command]
