"""A coordinator and its workers, as separate processes on loopback."""

import itertools

from tests.harness.cli import Cli


class Farm(Cli):
    """A Cli whose commands go over TCP to a coordinator of its own. It starts with no worker.

    The coordinator and each worker have a data folder each, as they would on separate machines.
    """

    def __init__(self, folder, *serve_flags, address="127.0.0.1:0"):
        super().__init__(folder)
        self.address = address
        self.serve_flags = serve_flags
        self.coordinator_data = self.folder / "coordinator"
        self._worker_names = (f"worker-{n}" for n in itertools.count(1))
        try:
            self.prepare()
            self.start_coordinator()
        except BaseException:
            self.close()
            raise

    def prepare(self):
        """Called before the first coordinator starts."""

    def start_coordinator(self, **variables):
        """Starts `self.coordinator`. A later call restarts it, on the same port and data."""
        self.coordinator = self.start(
            "serve",
            "--listen",
            self.address,
            "--data",
            self.coordinator_data,
            *self.serve_flags,
            **variables,
        )
        self.address = self.coordinator.await_line().removeprefix("listening on ")
        self.env["KDYNO_COORDINATOR"] = self.address

    def start_worker(self, *flags, name=None, **variables):
        """Returns a worker's Process, with its `name`, once it has joined."""
        name = name or next(self._worker_names)
        own_flags = ["--coordinator", self.address, "--name", name, "--data", self.folder / name]
        worker = self.start("worker", *own_flags, *flags, **variables)
        worker.name = name
        worker.await_condition(lambda: name in self.worker_names(), f"{name} to join")
        return worker

    def worker_names(self):
        return [row["name"] for row in self("workers").expect(0)]


class Lab(Farm):
    """A Farm after `kdyno init`, whose commands have the admin's token."""

    def prepare(self, *flags):
        (made,) = self("init", "--data", self.coordinator_data, *flags).expect(0)
        self.ca, self.worker_token = made["ca"], made["worker_token"]
        self.env.update(KDYNO_CA=self.ca, KDYNO_TOKEN=made["admin_token"])

    def start_worker(self, *flags, **options):
        return super().start_worker(*flags, **{"KDYNO_TOKEN": self.worker_token, **options})

    def grant(self, user, *flags):
        """Returns the secret."""
        return self("access", "grant", user, *flags).expect(0)[0]["token"]
