"""What the simulator counts, and how it is reported."""

import json

import pytest

import kdyno
from tests.harness import Farm
from tests.harness.kernels import DOUBLES
from tests.hexagon.kernels import HEXAGON, VECTORS, copying

SCALAR = ("--out", "i32:1", *HEXAGON)

# Two packets, then TRIPS of two packets, and one to return. Only the loop's first has HVX.
KNOWN_LOOP = r"""
#define TEXT(x) #x
#define NUMBER(x) TEXT(x)
__asm__(".text; .globl kernel; .type kernel, @function; kernel:\n"
        "{ r1 = ##" NUMBER(TRIPS) "; memw(r0 + #0) = #7 }\n"
        "{ loop0(1f, r1) }\n"
        "1: { v0 = vxor(v0, v0); r2 = add(r2, #1) }\n"
        "{ r3 = add(r3, #1); r4 = add(r4, #1) }:endloop0\n"
        "{ jumpr lr }");
"""


def test_a_loop_of_known_length_gives_the_known_count(simulator: Farm) -> None:
    loop = simulator.write("loop.c", KNOWN_LOOP)
    trips = 1, 1000, 123456
    rows = simulator("run", loop, "-D", "TRIPS=1,1000,123456", *SCALAR).expect(0)
    assert [row["packets"] for row in rows] == [3 + 2 * count for count in trips]
    assert [row["hvx_instructions"] for row in rows] == list(trips)
    assert rows[1]["instructions"] - rows[0]["instructions"] == 4 * 999


# To overflow the packet counter by itself would take half a minute, so this winds it on.
WINDS_ON = r"""
volatile int jump = JUMP;
void kernel(int* y) {
  for (int step = 0; step < 40; step++) {
    __asm__ volatile(".word 0x6a14c002; r2 = add(r2, %0); .word 0x6222c014" : : "r"(jump) : "r2");
    __asm__ volatile("loop0(1f, %0); 1: { nop }; { nop }:endloop0" : : "r"(1500000) : "lc0", "sa0");
  }
  *y = 0;
}"""


def test_a_long_call_is_counted_exactly_beyond_32_bits(simulator: Farm) -> None:
    loop = simulator.write("winds.c", WINDS_ON)
    plain, wound = simulator("run", loop, "-D", f"JUMP=0,{2**27}", *SCALAR).expect(0)
    assert wound["packets"] - plain["packets"] == 40 * 2**27 > 2**32
    assert len(set(plain["samples_s"])) == 1


def test_a_rerun_gives_the_very_same_counts(simulator: Farm) -> None:
    # Its work depends on its inputs, on the heap and on the library.
    source = copying(
        """for (int i = 0; i < 64; i++) {
             int32_t* volatile block = calloc(x[i], sizeof *block);
             y[i] += block[0] + 1000 / x[i] + (int)exp(x[i]);
             free(block);
           }"""
    )
    file = simulator.write("varied.c", source)
    rows = [*simulator("run", file, file, *VECTORS).expect(0)]
    rows += simulator("run", file, *VECTORS, "--repeat", "5", "--cold").expect(0)
    fields = "packets", "instructions", "hvx_instructions", "time_s", "samples_s"
    assert len({json.dumps([row[field] for field in fields]) for row in rows}) == 1


def test_a_cheap_call_among_dear_ones_gains_nothing(simulator: Farm) -> None:
    idles = "static int calls; if (calls++ % 2) for (volatile int i = 0; i < 9999; i++) {}"
    [row] = simulator("run", simulator.write("idles.c", copying(idles)), *VECTORS).expect(0)
    assert row["packets"] == round(row["time_s"] * 1e9) > 9999


def test_a_result_says_that_its_time_is_nominal(simulator: Farm) -> None:
    good = simulator.write("good.c", copying())
    bad = simulator.write("bad.c", copying("abort()"))
    ok, crashed = simulator("run", good, bad, *VECTORS).expect(1)
    assert ok["time_s"] == pytest.approx(ok["packets"] / ok["nominal_clock_hz"])
    assert (ok["simulated"], ok["noisy"], ok["method"]["timing"]) == (True, False, "counted")
    assert ok["method"]["sandboxed"]
    assert crashed["simulated"]
    assert "packets" not in crashed
    text = simulator.plain("run", good, *VECTORS).stdout
    assert f" {ok['packets']} " in text
    assert "nominal 1 GHz" in text


def test_preparing_is_not_counted(simulator: Farm) -> None:
    slow = 'void kernel_prepare(void) { for (volatile int i = 0; i < 9999; i++) {} puts("hi"); }'
    files = simulator.write("a.c", copying()), simulator.write("b.c", copying(before=slow))
    plain, prepared = simulator("run", *files, *VECTORS).expect(0)
    assert (prepared["packets"], prepared["output"]) == (plain["packets"], "hi\n")


def test_compare_gives_the_exact_ratio(simulator: Farm) -> None:
    loop = simulator.write("loop.c", KNOWN_LOOP)
    [row] = simulator("compare", loop, "-D", "TRIPS=100,50", *SCALAR).expect(0)
    assert row["verdict"] == "faster"
    assert row["speedup_low"] == row["speedup_high"] == pytest.approx(203 / 103)


def test_python_has_the_counts(simulator: Farm) -> None:
    arguments = [kdyno.In("f32:64"), kdyno.Out("f32:64")]
    with kdyno.connect(simulator.address) as farm:
        [future] = farm.run([kdyno.Input(kdyno.Source(DOUBLES), arguments, target="hexagon")])
        result = future.result()
    assert result.simulated
    assert result.packets == result.simulation.packets == round(result.time_s * 1e9)
    assert result.simulation.instructions > result.packets
