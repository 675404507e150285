"""A farm whose only worker is a simulator."""

from collections.abc import Iterator

import pytest

from tests.harness import Farm


@pytest.fixture(scope="session")
def simulator(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Farm]:
    with Farm(tmp_path_factory.mktemp("simulator")) as farm:
        farm.start_worker("--device", "hexagon-sim", name="simulator")
        yield farm
