"""Schedule files, for tests that are about what is done with them."""

import json

# Each side is a prime, so that every tile has a tail.
M, N, K = 37, 29, 19
WORKLOAD = f"matmul:m={M},n={N},k={K}"


def trace(*steps):
    """The text of a schedule's file. A step is its primitive, and then its operands."""

    def operand(value):
        return {"name" if isinstance(value, str) else "number": value}

    steps = [{"primitive": name, "operands": list(map(operand, rest))} for name, *rest in steps]
    return json.dumps({"version": 1, "steps": steps})


PARALLEL = trace(
    ("split", "c.j", 8),
    ("reorder", "c.i", "c.j0", "c.k", "c.j1"),
    ("vectorize", "c.j1"),
    ("parallel", "c.i"),
)
REFUSED = trace(("split", "c.nothing", 8))
