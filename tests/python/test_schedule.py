import copy
import ctypes

import numpy as np
import pytest

import kdyno
from tests.harness import ROOT

MATMUL = "matmul:m=13,n=21,k=10"
GOLDEN = ROOT / "core/schedule/stored/testdata"


def test_steps_return_handles_and_change_the_loops():
    s = kdyno.Schedule(MATMUL)
    assert (s.stages, s.loops_of("c"), str(s)) == (["c"], ["c.i", "c.j", "c.k"], "")
    assert s.split("c.j", np.int64(2), 4) == ["c.j0", "c.j1", "c.j2"]
    assert s.fuse("c.i", "c.j0") == "c.i_j0"
    assert [s.extent_of(loop) for loop in s.loops_of("c")] == [39, 2, 4, 10]
    assert s.cache_read("c", "b") == "b_cache"
    assert s.stages == ["b_cache", "c"]


def test_python_writes_the_same_f32_trace_as_cpp():
    s = kdyno.Schedule("matmul:m=50,n=70,k=90")
    panel, rows, tile = s.cache_read("c", "b"), s.cache_read("c", "a"), s.cache_write("c")
    i0, i1 = s.split("c.i", *s.sample_tile_sizes("c.i", [8], decision=[6]))
    j0, j1 = s.split("c.j", 16)
    s.reorder(j0, i0, i1, j1)
    tiles = s.fuse(j0, i0)
    s.parallel(tiles)
    s.compute_at(tile, s.sample_compute_location(tile, decision=tiles))
    s.inline(rows)
    s.reorder("c_local.k", "c_local.i", "c_local.j")
    s.unroll("c_local.i")
    s.vectorize("c_local.j")
    s.prefetch("c_local.k", panel, 4)
    s.pragma(i1, "auto_unroll_max_step", s.sample_category({0: 3, 16: 1}, decision=16))
    panels, lanes = s.split(f"{panel}.d1", 16)
    s.pack(panels, f"{panel}.d0", lanes)
    s.storage_align(panels, 32, 16)
    assert s.emit("trace") == (GOLDEN / "version1_f32.json").read_text()


def test_python_writes_the_same_i8_trace_as_cpp():
    s = kdyno.Schedule("matmul:m=4,n=16,k=64,dtype=i8")
    partial = s.rfactor(s.split("c.k", 32)[0])
    s.cache_read(partial, "a", "i16")
    s.cache_read(partial, "b", "i16")
    pairs, pair = s.split("b_cache.d0", 2)
    s.pack(pairs, "b_cache.d1", pair)
    j0, j1 = s.split(f"{partial}.j", 8)
    k10, k11 = s.split(f"{partial}.k1", 2)
    s.reorder(f"{partial}.k0", j0, k10, j1, k11)
    s.pack(f"{partial}.i", f"{partial}.k0", j0, j1)
    s.tensorize(j1, "dot_i16x2")
    s.bind("c.i", "blockIdx.x")
    assert s.emit("trace") == (GOLDEN / "version1_i8.json").read_text()


def test_an_unsigned_copy_can_be_kept_across_tiles():
    s = kdyno.Schedule(MATMUL + ",dtype=i8")
    assert s.make_unsigned("c", "b") == ["b_unsigned", "c_excess", "c_raised"]
    s.compute_at("b_unsigned", "c_raised.i")
    recomputed = s.emit("loops")
    s.store_at("b_unsigned", "root")
    assert s.emit("loops") != recomputed
    a, b = (np.random.default_rng(0).integers(-128, 128, n, np.int8) for n in ((13, 10), (10, 21)))
    np.testing.assert_array_equal(kdyno.Kernel(s)(a, b), a.astype(np.int32) @ b)


@pytest.mark.parametrize(
    ("step", "reason"),
    [
        (lambda s: s.vectorize("c.k"), r"^step 2, vectorize\(c.k\): c.k reduces"),
        (lambda s: s.split("c.x", 2), "c.x"),
        (lambda s: s.split("c.j", 0), "positive"),
        (lambda s: s.split("c.j", 2.5), "2.5 is not"),
        (lambda s: s.split("c.j", 2**70), "64-bit"),
        (lambda s: s.reorder(["c.j", "c.k"]), "is not a name"),
        (lambda s: s.loops_of("d"), "no stage 'd': there are c"),
        (lambda s: s.extent_of("c.i"), "no loop 'c.i': there are c.i0"),
        (lambda s: s.emit("pdf"), "give one of"),
    ],
)
def test_a_refusal_gives_its_reason_and_changes_nothing(step, reason):
    s = kdyno.Schedule(MATMUL)
    s.split("c.i", 4)
    with pytest.raises(kdyno.InputError, match=reason):
        step(s)
    s.unroll("c.i1")
    assert [step.primitive for step in s.trace.steps] == ["split", "unroll"]


def test_a_bad_op_is_refused_at_once():
    with pytest.raises(kdyno.InputError, match="matmul"):
        kdyno.Schedule("matmull:m=1")
    with pytest.raises(kdyno.InputError, match=r"^mine.op:2:\d+"):
        kdyno.Schedule(kdyno.Op("input x: f32[4]\ny[i] = x[i] +* 2", name="mine"))


def test_a_copy_goes_its_own_way():
    s = kdyno.Schedule(MATMUL)
    other = copy.copy(s)
    other.split("c.i", 4)
    s.split("c.k", 4)
    assert (str(s), str(other)) == ("split(c.k, 4)\n", "split(c.i, 4)\n")


def test_a_seed_fixes_the_draws_and_each_is_new():
    def draws(seed):
        s = kdyno.Schedule(MATMUL, seed=seed)
        return [s.sample_category(dict.fromkeys(range(200), 1)).value for _ in range(3)]

    first = draws(0)
    assert len(set(first)) == 3
    assert first == draws(0) != draws(1)
    assert kdyno.Schedule(MATMUL).sample_category({5: 1, 0: 2}).value == 0


def test_saving_keeps_the_decisions(tmp_path):
    s = kdyno.Schedule(MATMUL, seed=3)
    [size] = s.sample_tile_sizes("c.j", [8])
    s.split("c.j", size)
    s.save(tmp_path / "mine.json")
    loaded = kdyno.Schedule.load("matmul:m=5,n=100,k=5", tmp_path / "mine.json")
    assert (loaded.name, loaded.trace, loaded.extent_of("c.j1")) == ("mine", s.trace, size.value)
    loaded.unroll("c.j1")
    assert len(loaded.trace.steps) == 3


def test_loading_names_what_is_wrong(tmp_path):
    (tmp_path / "later.json").write_text('{"version": 9}')
    with pytest.raises(kdyno.InputError, match=r"later\.json: the trace has version 9"):
        kdyno.Schedule.load(MATMUL, tmp_path / "later.json")
    with pytest.raises(kdyno.InputError, match=r"step 1, cache_read\(c, b\)"):
        kdyno.Schedule.load("softmax:m=4,n=4", GOLDEN / "version1_f32.json")


def test_emits_for_another_machine():
    target = "llvm -mtriple=aarch64-linux-gnu"
    assert "fmla" in kdyno.Schedule.default(MATMUL, target=target).emit("asm", target=target)


def test_an_export_computes_the_op(tmp_path):
    files = kdyno.Schedule.default(MATMUL).export(tmp_path, entry="product")
    assert {file.name for file in files} == {"product.h", "product.o", "libproduct.so"}

    def aligned(*shape):
        space = np.zeros(np.prod(shape) + 16, np.float32)
        return space[-space.ctypes.data % 64 // 4 :][: np.prod(shape)].reshape(shape)

    a, b, c = aligned(13, 10), aligned(10, 21), aligned(13, 21)
    a.flat, b.flat = np.arange(a.size) % 7, np.arange(b.size) % 5
    ctypes.CDLL(tmp_path / "libproduct.so").product(a.ctypes, b.ctypes, c.ctypes)
    assert np.array_equal(c, a @ b)


def test_the_farm_checks_and_times_schedules_of_several_ops(client):
    f32 = kdyno.Schedule.load(MATMUL, GOLDEN / "version1_f32.json")
    i8 = kdyno.Schedule.load("matmul:m=4,n=16,k=64,dtype=i8", GOLDEN / "version1_i8.json")
    plain = kdyno.Schedule(MATMUL, name="plain")
    other_shape = kdyno.Input(plain, op="matmul:m=2,n=3,k=4", repeat=3)
    results = [future.result() for future in client.run([f32, i8, plain, other_shape])]
    assert [(one.name, one.status, one.checked) for one in results] == [
        (f"{name}.json", "ok", True) for name in ("version1_f32", "version1_i8", "plain", "plain")
    ]
    assert results[0].gflops > 0
    assert len(results[3].samples_s) == 3
    assert client.compare(plain, f32).speedup > 0
