"""Fixtures for every test that starts kdyno's programs."""

import signal

import pytest

from tests.harness import Cli, Farm, Lab


@pytest.fixture(scope="session", autouse=True)
def _away_from_the_users_farm(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        for name in ("KDYNO_COORDINATOR", "KDYNO_TOKEN", "KDYNO_TOKEN_FILE", "KDYNO_CA"):
            patch.delenv(name, raising=False)
        patch.setenv("KDYNO_DATA", str(tmp_path_factory.mktemp("data")))
        yield


@pytest.fixture(scope="session", autouse=True)
def _interruptible():
    """A shell's background job ignores SIGINT, and so would every process that a test starts."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def embedded(tmp_path):
    """The command line with a new data folder and no coordinator named."""
    with Cli(tmp_path) as cli:
        yield cli


@pytest.fixture
def empty_farm(tmp_path):
    """A new coordinator with no worker, for tests that add, stop or count processes."""
    with Farm(tmp_path / "farm") as farm:
        yield farm


@pytest.fixture(scope="module")
def farm(tmp_path_factory):
    """A coordinator and one worker, shared by the tests of a module."""
    with Farm(tmp_path_factory.mktemp("farm")) as farm:
        farm.start_worker()
        yield farm


@pytest.fixture
def lab(tmp_path):
    """A new coordinator with TLS and tokens, and no worker."""
    with Lab(tmp_path / "lab") as lab:
        yield lab
