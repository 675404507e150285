"""Each built-in op in NumPy, on float64 or int64 arrays. A keyword is one of the op's fields."""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

erf = np.vectorize(math.erf, otypes=[float])

FUNCTIONS = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "div": np.divide,
    "max": np.maximum,
    "min": np.minimum,
    "neg": np.negative,
    "abs": np.abs,
    "exp": np.exp,
    "log": np.log,
    "sqrt": np.sqrt,
    "tanh": np.tanh,
    "erf": erf,
    "none": lambda x: x,
    "relu": lambda x: np.maximum(x, 0),
    "gelu": lambda x: x * (1 + erf(x / math.sqrt(2))) / 2,
    "sigmoid": lambda x: (1 + np.tanh(x / 2)) / 2,
    "silu": lambda x: x * (1 + np.tanh(x / 2)) / 2,
}


def finish(y, vectors, scale=False, bias=False, activation="none", **_):
    if scale:
        y = y * vectors[0]
    if bias:
        y = y + vectors[-1]
    return FUNCTIONS[activation](y.astype(np.int32) if y.dtype == np.int64 else y)


def matmul(a, b, *vectors, transpose_a=False, transpose_b=False, **fields):
    a = a.swapaxes(-1, -2) if transpose_a else a
    b = b.swapaxes(-1, -2) if transpose_b else b
    return finish(a @ b, vectors, **fields)


def windows(x, fill, k, stride=1, pad=0, dilation=1, **_):
    """From x[n, SPACE..., c] to [n, SPACE..., c, taps]."""
    rank = x.ndim - 2
    x = np.pad(x, [(0, 0), *[(pad, pad)] * rank, (0, 0)], constant_values=fill)
    view = sliding_window_view(x, [(k - 1) * dilation + 1] * rank, tuple(range(1, rank + 1)))
    view = view[(np.s_[:], *[np.s_[::stride]] * rank, np.s_[:], *[np.s_[::dilation]] * rank)]
    return view.reshape(*view.shape[: rank + 2], -1)


def conv(x, weight, *vectors, groups=1, **fields):
    patches = np.split(windows(x, 0, **fields), groups, axis=-2)
    filters = np.split(weight.reshape(-1, *weight.shape[-2:]), groups, axis=-1)
    parts = [np.einsum("...ct,tco->...o", *pair) for pair in zip(patches, filters, strict=True)]
    return finish(np.concatenate(parts, axis=-1), vectors, **fields)


def depthwise(x, weight, *vectors, c, **fields):
    return conv(x, weight[:, :, np.newaxis], *vectors, groups=c, **fields)


def conv_transpose(x, weight, *vectors, n, h, w, co, k, stride=1, pad=0, output_pad=0, **fields):
    height, width = ((size - 1) * stride + k + output_pad for size in (h, w))
    y = np.zeros((n, height, width, co), x.dtype)
    for i, j in np.ndindex(k, k):
        y[:, i::stride, j::stride][:, :h, :w] += x @ weight[i, j]
    return finish(y[:, pad : height - pad, pad : width - pad], vectors, **fields)


def pool(x, op="max", **fields):
    fields.setdefault("stride", fields["k"])
    if op == "avg":
        return windows(x, 0, **fields).mean(axis=-1)
    return windows(x, x.min(), **fields).max(axis=-1)


def softmax(x, **_):
    return np.exp(x) / np.exp(x).sum(axis=1, keepdims=True)


def layer_norm(x, gamma, beta, eps=1e-5, **_):
    centred = x - x.mean(axis=1, keepdims=True)
    return centred / np.sqrt(x.var(axis=1, keepdims=True) + eps) * gamma + beta


def rms_norm(x, gamma, eps=1e-5, **_):
    return x / np.sqrt(np.mean(x**2, axis=1, keepdims=True) + eps) * gamma


def axes_of(field):
    return tuple(int(axis) for axis in str(field).split("x"))


def reduce(x, axes, op="sum", **_):
    if op == "norm":
        return np.sqrt(np.sum(x**2, axis=axes_of(axes)))
    return getattr(np, op)(x, axis=axes_of(axes))


def transpose(x, axes="1x0", **_):
    return x.transpose(axes_of(axes))


def elementwise(*operands, op, **_):
    return FUNCTIONS[op](*operands)


FORMULAS = {
    **dict.fromkeys(("conv1d", "conv2d", "conv3d"), conv),
    **dict.fromkeys(("pool1d", "pool2d", "pool3d"), pool),
    "conv2d_transpose": conv_transpose,
    "depthwise_conv2d": depthwise,
    "elementwise": elementwise,
    "layer_norm": layer_norm,
    "matmul": matmul,
    "reduce": reduce,
    "rms_norm": rms_norm,
    "softmax": softmax,
    "transpose": transpose,
}
