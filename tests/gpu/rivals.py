"""Usage: rivals.py WORKLOAD PTX

Times an exported kernel and its rival in turn, on the same tensors, and prints the times as JSON.
PyTorch calls cuBLAS and cuDNN, and the kernel must agree with what it computes.
"""

import json
import sys
from pathlib import Path

import torch
from peer import Driver
from torch.nn import functional

DEVICE = "cuda"
ROUNDS = 9
CALLS = 10
GATE_BYTES = 1 << 30


def matmul(random, m, n, k):
    a, b, c = random(m, k), random(k, n), random(m, n)
    return [a, b], a @ b, "cuBLAS", lambda: torch.mm(a, b, out=c)


def conv2d(random, n, h, w, ci, co, k, pad):
    x, weight = random(n, h, w, ci), random(k, k, ci, co)
    # cuDNN gets the weights in its own layout for free.
    filters = weight.permute(3, 2, 0, 1).contiguous(memory_format=torch.channels_last)
    image = x.permute(0, 3, 1, 2)

    def convolve():
        return functional.conv2d(image, filters, padding=pad)

    return [x, weight], convolve().permute(0, 2, 3, 1), "cuDNN", convolve


def softmax(random, m, n):
    x, y = random(m, n), random(m, n)
    return [x], x.softmax(1), "a device copy", lambda: y.copy_(x)


def layer_norm(random, m, n):
    x, gamma, beta, y = random(m, n), random(n), random(n), random(m, n)
    expected = functional.layer_norm(x, (n,), gamma, beta)
    return [x, gamma, beta], expected, "a device copy", lambda: y.copy_(x)


def seconds_a_call(call, gate):
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    # The GPU is busy with this while the calls are queued, so Python's latency does not show.
    for _ in range(8):
        gate.zero_()
    call()
    start.record()
    for _ in range(CALLS):
        call()
    end.record()
    end.synchronize()
    return start.elapsed_time(end) / 1e3 / CALLS


def main(workload, ptx):
    torch.backends.cuda.matmul.allow_tf32 = False
    torch.backends.cudnn.allow_tf32 = False
    torch.backends.cudnn.benchmark = True
    op, _, text = workload.partition(":")
    fields = dict(field.split("=") for field in text.split(","))
    dtype = {"f32": torch.float32, "f16": torch.float16}[fields.pop("dtype", "f32")]

    def random(*shape):
        return torch.randn(shape, dtype=dtype, device=DEVICE)

    set_up = {one.__name__: one for one in (matmul, conv2d, softmax, layer_norm)}[op]
    inputs, expected, name, rival = set_up(random, **{key: int(n) for key, n in fields.items()})
    output = random(*expected.shape)
    driver = Driver()
    own = driver.load_export(Path(ptx).read_text(), [one.data_ptr() for one in (*inputs, output)])
    own()
    driver.call("cuCtxSynchronize")
    torch.testing.assert_close(output, expected, rtol=0, atol=expected.abs().max().item() / 100)

    gate = torch.empty(GATE_BYTES, dtype=torch.uint8, device=DEVICE)
    rounds = [[seconds_a_call(call, gate) for call in (own, rival)] for _ in range(ROUNDS)]
    own_s, rival_s = zip(*rounds, strict=True)
    print(
        json.dumps({"rival": name, "torch": torch.__version__, "own_s": own_s, "rival_s": rival_s})
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
