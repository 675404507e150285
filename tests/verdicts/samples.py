"""What should become of each kernel in tests/kernels."""

import csv

from tests.harness import KERNELS


def expected_verdicts():
    """Each one's name, its status, and words that its message must have."""
    with open(KERNELS / "expected.tsv") as table:
        _, *lines = csv.reader(table, delimiter="\t")
    return [tuple(line) for line in lines]
