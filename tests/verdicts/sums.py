"""Sums of products in honest orders and with faults, for any check to tell apart."""

from tests.verdicts.judge import WRONG, Case

ROWS = 8

HELPERS = """
static float bf16(float v) {
  uint32_t u; memcpy(&u, &v, 4); u = (u + 0x7fff + (u >> 16 & 1)) & 0xffff0000;
  memcpy(&v, &u, 4); return v; }
static float pairwise(const float* a, const float* b, int n) {
  return n == 1 ? *a * *b : pairwise(a, b, n / 2) + pairwise(a + n / 2, b + n / 2, n - n / 2); }
"""
FORWARD = "for (int k = 0; k < K; k++) s += a[k] * b[k];"
HONEST = {
    "forward": FORWARD,
    "backward": "for (int k = K; k--;) s += a[k] * b[k];",
    "fused": "for (int k = 0; k < K; k++) s = fmaf(a[k], b[k], s);",
    "pairwise": "s = pairwise(a, b, K);",
    "in_lanes": "float l[16] = {0}; for (int k = 0; k < K; k++) l[k % 16] += a[k] * b[k];"
    "for (int j = 0; j < 16; j++) s += l[j];",
    "scattered": "for (long k = 0; k < K; k++) s += a[k * 7919 % K] * b[k * 7919 % K];",
    "in_double": "double d = 0; for (int k = 0; k < K; k++) d += (double)a[k] * b[k]; s = d;",
}
FAULTY = {
    "drops_the_first_term": FORWARD.replace("k = 0", "k = 1"),
    "drops_one_term_of_one_sum": FORWARD.replace("s +=", "if (row != 5 || k != K / 2) s +="),
    "counts_a_term_twice": FORWARD + "s += a[3] * b[3];",
    "rounds_inputs_to_bf16": FORWARD.replace("a[k] * b[k]", "bf16(a[k]) * bf16(b[k])"),
    "rounds_the_result_to_bf16": FORWARD + "s = bf16(s);",
}


def dot_products(length, body, second="y"):
    return f"""{HELPERS} enum {{ K = {length} }};
    void kernel(const float* x, const float* y, float* z) {{
      for (int row = 0; row < {ROWS}; row++) {{
        const float *a = x + row * K, *b = {second} + row * K; float s = 0;
        {body} z[row] = s; }} }}"""


def sum_cases(length, faulty, second="y"):
    """Every honest kernel, and those that are named in `faulty`."""
    cases = {name: Case(dot_products(length, body, second)) for name, body in HONEST.items()}
    cases |= {name: Case(dot_products(length, FAULTY[name], second), WRONG) for name in faulty}
    return cases
