"""Tunes a matmul with TVM's MetaSchedule, measuring through kdyno.

python examples/tvm/tune_matmul.py [--trials N] [--coordinator HOST:PORT]
"""

import argparse
import tempfile

import numpy as np
import tvm
from tvm import te
from tvm.s_tir import meta_schedule as ms

import kdyno.tvm

N = 128

parser = argparse.ArgumentParser()
parser.add_argument("--trials", type=int, default=64)
parser.add_argument("--coordinator", help="default: an embedded one, on this machine")
options = parser.parse_args()

a = te.placeholder((N, N), name="a")
b = te.placeholder((N, N), name="b")
k = te.reduce_axis((0, N), name="k")
c = te.compute((N, N), lambda i, j: te.sum(a[i, k] * b[k, j], axis=k), name="c")
matmul = te.create_prim_func([a, b, c])
cpu = tvm.target.codegen.llvm_get_system_cpu()
target = tvm.target.Target({"kind": "llvm", "mcpu": cpu, "num-cores": 1})

results = []
runner = kdyno.tvm.Runner(options.coordinator, target=target, on_result=results.append)
# Each of the builder's processes imports TVM first, which can outlast the default of 30 s.
builder = ms.builder.LocalBuilder(timeout_sec=300)
with tempfile.TemporaryDirectory() as work_dir:
    database = ms.tune_tir(matmul, target, work_dir, options.trials, builder=builder, runner=runner)
    schedule = ms.tir_integration.compile_tir(database, matmul, target)

x, y = np.random.default_rng(0).random((2, N, N), dtype=np.float32)
product = tvm.runtime.empty((N, N), "float32")
tvm.compile(schedule.mod, target)["main"](tvm.runtime.tensor(x), tvm.runtime.tensor(y), product)
np.testing.assert_allclose(product.numpy(), x @ y, rtol=1e-4)

best = min(result.time_s for result in results if result.ok)
checked = sum(result.checked for result in results)
print(f"{len(results)} candidates, {checked} checked; the best takes {best * 1e6:.0f} us")
