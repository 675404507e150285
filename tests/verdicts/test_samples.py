"""The kernels of tests/kernels, each a sample of a kind."""

import pytest

from tests.harness import KERNELS
from tests.harness.kernels import MATMUL, NAIVE
from tests.verdicts.samples import expected_verdicts


@pytest.mark.parametrize(
    "check",
    [(*MATMUL, "--reference", NAIVE), ("--op", "matmul:m=128,n=128,k=128")],
    ids=["file", "op"],
)
def test_every_sample_gets_its_status_in_one_batch(embedded, check):
    expected = expected_verdicts()
    assert sorted(name for name, *_ in expected) == sorted(
        path.name for path in KERNELS.glob("*.c")
    )

    files = [KERNELS / name for name, *_ in expected]
    rows = embedded("run", *files, *check, "--memory", "512M").expect(1)

    assert [(row["name"], row["status"]) for row in rows] == [line[:2] for line in expected]
    for row, (_, status, named) in zip(rows, expected, strict=True):
        assert named in row["message"]
        assert row["checked"] or status != "ok"
