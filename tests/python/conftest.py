import itertools

import pytest

import kdyno

_ROWS = itertools.count(60)


@pytest.fixture
def client(farm):
    """Connected to the module's farm."""
    with kdyno.connect(farm.address, farm.data) as client:
        yield client


@pytest.fixture
def untuned():
    """A matmul that the module's farm has no record of."""
    return f"matmul:m={next(_ROWS)},n=96,k=32"
