"""A real Slurm, whose one node is this machine. Start it inside own_network("127.0.0.2")."""

import os
import re
import stat
import subprocess

from tests.harness import Process, wait_until

NODE = "node1"
GPUS = 2

_CONFIGURATION = """
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthType=auth/none
CredType=cred/none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/affinity
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0
MailProg=/bin/true
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
GresTypes=gpu
NodeName={node} NodeHostname=localhost NodeAddr=127.0.0.1 Gres=gpu:{gpus} {hardware}
PartitionName=all Nodes={node} Default=YES
"""


class Slurm:
    def __init__(self, folder):
        for part in ("state", "spool"):
            (folder / part).mkdir(parents=True)
        self.variables = {"SLURM_CONF": str(folder / "slurm.conf")}
        detected = subprocess.check_output(["slurmd", "-C"], text=True)
        hardware = re.search(r"CPUs=.*ThreadsPerCore=\d+", detected)[0]
        text = _CONFIGURATION.format(folder=folder, node=NODE, gpus=GPUS, hardware=hardware)
        (folder / "slurm.conf").write_text(text)
        # Slurm hands out a GPU by its device file, which it never opens.
        for gpu in range(GPUS):
            os.mknod(folder / f"gpu{gpu}", stat.S_IFCHR, os.stat(os.devnull).st_rdev + gpu)
        (folder / "gres.conf").write_text(f"Name=gpu File={folder}/gpu[0-{GPUS - 1}]\n")
        self._folder = folder
        self._daemons = []

    def __enter__(self):
        try:
            for command in (["slurmctld", "-D"], ["slurmd", "-D", "-N", NODE]):
                self._daemons.append(Process(command, self._folder, os.environ | self.variables))
            self._daemons[-1].await_condition(
                lambda: self("sinfo", "--noheader", "--format=%T") == "idle", "an idle node"
            )
        except BaseException:
            self._stop_daemons()
            raise
        return self

    def __exit__(self, *_):
        try:
            self.cancel_all()
        finally:
            self._stop_daemons()

    def __call__(self, *command):
        return subprocess.check_output(command, env=os.environ | self.variables, text=True).strip()

    def describe(self, task):
        """The fields of a task such as 7_0. Only a running one has CPU_IDs and GRES."""
        return dict(re.findall(r"(\w+)=(\S*)", self("scontrol", "--details", "show", "job", task)))

    def await_end(self, task):
        """Returns its state and its exit code."""
        wait_until(lambda: task not in self._unfinished(), f"{task} to end")
        fields = self.describe(task)
        return fields["JobState"], fields["ExitCode"]

    def cancel_all(self):
        self("scancel", "--me")
        wait_until(lambda: not self._unfinished(), "every job to end")

    def _unfinished(self):
        return self("squeue", "--noheader", "--array", "--format=%i").split()

    def _stop_daemons(self):
        for daemon in reversed(self._daemons):
            daemon.stop()
