"""Derives the coefficients in this folder, by Remez's exchange. It needs only Python."""

from collections.abc import Callable
from decimal import Decimal, getcontext
from itertools import groupby
from math import cos, pi

Function = Callable[[Decimal], Decimal]

getcontext().prec = 90
LN2 = Decimal(2).ln()
PI = Decimal("3.14159265358979323846264338327950288419716939937510582097494459230781640628620899")
GRID = 1500


def erfc(x: Decimal) -> Decimal:
    total = term = x
    odd = 1
    while term > total.scaleb(-70):
        odd += 2
        term *= 2 * x * x / odd
        total += term
    return 1 - 2 / PI.sqrt() * (-x * x).exp() * total


def solve(rows: list[list[Decimal]]) -> list[Decimal]:
    """Each row ends with its right-hand side."""
    for i in range(len(rows)):
        rows[i:] = sorted(rows[i:], key=lambda row: -abs(row[i]))
        pivot = [value / rows[i][i] for value in rows[i]]
        rows = [[a - row[i] * b for a, b in zip(row, pivot, strict=True)] for row in rows]
        rows[i] = pivot
    return [row[-1] for row in rows]


def horner(coefficients: list[Decimal], x: Decimal) -> Decimal:
    total = Decimal(0)
    for coefficient in reversed(coefficients):
        total = total * x + coefficient
    return total


def fit(name: str, terms: int, low: float, high: float, goal: Function, weight: Function) -> None:
    """Prints the polynomial that least deviates from `goal`, once multiplied by `weight`."""
    xs = [Decimal(low + (high - low) * (1 - cos(pi * (i + 0.5) / GRID)) / 2) for i in range(GRID)]
    goals, weights = [goal(x) for x in xs], [weight(x) for x in xs]
    nodes = [(2 * k + 1) * GRID // (2 * terms + 2) for k in range(terms + 1)]
    while True:
        rows = [
            [*(xs[i] ** power for power in range(terms)), (-1) ** k / weights[i], goals[i]]
            for k, i in enumerate(nodes)
        ]
        *coefficients, level = solve(rows)
        errors = [(horner(coefficients, xs[i]) - goals[i]) * weights[i] for i in range(GRID)]
        worst = max(map(abs, errors))
        if worst < abs(level) * Decimal("1.001"):
            break
        runs = groupby(range(GRID), key=lambda i: errors[i] > 0)
        nodes = [max(run, key=lambda i: abs(errors[i])) for _, run in runs]
        while len(nodes) > terms + 1:
            nodes.pop(0 if abs(errors[nodes[0]]) < abs(errors[nodes[-1]]) else -1)
    digits = 9 if name.endswith("F32") else 17
    listed = ", ".join(f"{float(c):.{digits}g}" for c in coefficients)
    print(f"// Relative error {worst:.1e}.\nconstexpr double {name}[] = {{{listed}}};")


def exp_tail(r: Decimal) -> Decimal:
    return (r.exp() - 1 - r) / (r * r)


def exp2_slope(r: Decimal) -> Decimal:
    return ((r * LN2).exp() - 1) / r


def log_tail(z: Decimal) -> Decimal:
    s = z.sqrt()
    return (((1 + s) / (1 - s)).ln() / s - 2) / z


def erfc_slope(x: Decimal) -> Decimal:
    return erfc(x).ln() / LN2 / x


def erf_weight(x: Decimal) -> Decimal:
    rest = erfc(x)
    return x * LN2 * rest / (1 - rest)


def main() -> None:
    """Each weight turns a polynomial's error into the relative error of what it is part of."""
    for dtype, terms in ("F32", 5), ("F64", 10):
        fit(f"kExpTail{dtype}", terms, 0, float(LN2), exp_tail, lambda r: r * r / r.exp())
    for dtype, terms in ("F32", 6), ("F64", 11):
        fit(f"kExp2Slope{dtype}", terms, -0.5, 0.5, exp2_slope, lambda r: 1 / exp2_slope(r))
    for dtype, terms in ("F32", 3), ("F64", 7):
        fit(f"kLogTail{dtype}", terms, 0, (3 - 8**0.5) ** 2, log_tail, lambda z: z / 2)
    for dtype, terms, limit in ("F32", 8, 4), ("F64", 24, 6):
        fit(f"kErfcSlope{dtype}", terms, 0, limit, erfc_slope, erf_weight)


if __name__ == "__main__":
    main()
