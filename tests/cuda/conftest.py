import pytest

from tests.cuda.simulated import GpuFarm


@pytest.fixture(scope="session")
def gpu(tmp_path_factory):
    """One worker over the driver's double. Every test leaves it fit for the next."""
    with GpuFarm(tmp_path_factory.mktemp("gpu")) as farm:
        yield farm
