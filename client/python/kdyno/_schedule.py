"""A schedule, as a Python program writes it. `kdyno emit` applies the steps."""

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Literal

from google.protobuf import json_format

from kdyno._errors import InputError
from kdyno._flags import spelling, target_flags
from kdyno._inputs import File, Op, Source
from kdyno._program import Program
from kdyno._trace import Operand, Sampled, Step, Trace, read_trace, trace_message
from kdyno.v1 import trace_pb2


class Schedule:
    """How an op is carried out: its loops, their order, and where each stage is kept.

    A loop goes by its stage's name and its own, as in "c.i". A step that is refused raises
    InputError with the reason, and changes nothing. `copy.copy` gives a schedule of its own.
    With no seed, each step that samples takes its most likely decision.
    """

    def __init__(self, op: File | Op, *, seed: int | None = None, name: str = "schedule") -> None:
        self.name = name
        self._op = op
        self._seed = seed
        self._program = Program(None)
        # As they were given. Each replay draws their decisions again, and so draws as C++ does.
        self._steps: Sequence[Step] = ()
        self._replay = self._replayed(trace_file(Trace(())))

    @classmethod
    def load(cls, op: File | Op, path: File) -> "Schedule":
        """Replays a saved trace. The op's shapes may differ from those that it was written for."""
        schedule = cls(op, name=Path(path).stem)
        schedule._adopt(os.path.abspath(path))
        return schedule

    @classmethod
    def replay(cls, op: File | Op, trace: Trace) -> "Schedule":
        """As `load`, of a trace in memory."""
        schedule = cls(op)
        schedule._adopt(trace_file(trace))
        return schedule

    @classmethod
    def default(cls, op: File | Op, *, target: object = None) -> "Schedule":
        """The one that `kdyno emit` uses when it is given none."""
        schedule = cls(op, name="default")
        trace = schedule._emit(None, "--format=trace", target=target).decode()
        schedule._adopt(Source(trace, "default.json"))
        return schedule

    def split(self, loop: str, *sizes: int | Sampled) -> list[str]:
        """Cuts a loop into an outer one and an inner one of each size, which need not divide it."""
        return self._apply("split", loop, *sizes)

    def split_exact(self, loop: str, *sizes: int | Sampled) -> list[str]:
        """Like `split`, but a size is kept even where the loop is shorter."""
        return self._apply("split_exact", loop, *sizes)

    def fuse(self, *loops: str) -> str:
        """Makes one loop of neighbours, outermost first."""
        return self._apply("fuse", *loops)[0]

    def reorder(self, *loops: str) -> None:
        """Puts loops of one stage in this order, in the places that they hold now."""
        self._apply("reorder", *loops)

    def compute_at(self, stage: str, location: str | Sampled) -> None:
        """In each iteration of a loop, computes just the part of `stage` that is read there."""
        self._apply("compute_at", stage, location)

    def store_at(self, stage: str, location: str) -> None:
        """Keeps the buffer of `stage` at "root" or a loop, further out than it is computed."""
        self._apply("store_at", stage, location)

    def inline(self, stage: str) -> None:
        """Computes each element of `stage` where it is read, and stores none."""
        self._apply("inline", stage)

    def cache_read(self, stage: str, tensor: str, wider: str | None = None) -> str:
        """Has `stage` read a copy of `tensor`, perhaps in a wider dtype. Returns the new stage."""
        return self._apply("cache_read", stage, tensor, *_if_given(wider))[0]

    def pack(self, *loops: str) -> None:
        """Lays a stage out in memory as nested by these loops: all that do not reduce."""
        self._apply("pack", *loops)

    def cache_write(self, stage: str) -> str:
        """Moves the work of `stage` to a new one, which `stage` then copies."""
        return self._apply("cache_write", stage)[0]

    def rfactor(self, loop: str) -> str:
        """Moves a reduction to a new stage, with a partial result for each iteration of `loop`."""
        return self._apply("rfactor", loop)[0]

    def make_unsigned(self, stage: str, tensor: str) -> list[str]:
        """Readies a sum of i8 products for dot_u8x4_vnni. Returns the three new stages."""
        return self._apply("make_unsigned", stage, tensor)

    def as_matmul(
        self, stage: str, rows: int | Sampled, columns: int | Sampled, terms: int | Sampled
    ) -> list[str]:
        """Recasts a sum of products as padded matrix products. Returns the three new stages."""
        return self._apply("as_matmul", stage, rows, columns, terms)

    def unroll(self, loop: str) -> None:
        self._apply("unroll", loop)

    def vectorize(self, loop: str) -> None:
        """Of a stage's innermost loop."""
        self._apply("vectorize", loop)

    def parallel(self, loop: str) -> None:
        self._apply("parallel", loop)

    def bind(self, loop: str, thread: str) -> None:
        """`thread` is "blockIdx.x", "threadIdx.y" and the like, or "vthread"."""
        self._apply("bind", loop, thread)

    def prefetch(self, loop: str, tensor: str, offset: int | Sampled) -> None:
        """Each iteration fetches what the one `offset` later reads of `tensor`."""
        self._apply("prefetch", loop, tensor, offset)

    def tensorize(self, loop: str, intrinsic: str) -> None:
        """Replaces the loop and those inside it with a tensor intrinsic."""
        self._apply("tensorize", loop, intrinsic)

    def storage_align(self, loop: str, factor: int, offset: int) -> None:
        """Pads the stride of an axis, or of a packed loop, until stride % factor == offset."""
        self._apply("storage_align", loop, factor, offset)

    def pragma(self, loop: str, key: str, value: int | Sampled) -> None:
        self._apply("pragma", loop, key, value)

    def sample_tile_sizes(
        self, loop: str, limits: Iterable[int], decision: Iterable[int] = ()
    ) -> list[Sampled]:
        """Sizes for `split`, one for each limit, and at most that limit."""
        self._apply("sample_tile_sizes", loop, *limits, decision=decision)
        return self._last_drawn()

    def sample_category(self, weights: Mapping[int, int], decision: int | None = None) -> Sampled:
        """One of the keys, with odds by its weight."""
        pairs = (number for pair in weights.items() for number in pair)
        self._apply("sample_category", *pairs, decision=_if_given(decision))
        return self._last_drawn()[0]

    def sample_compute_location(self, stage: str, decision: str | None = None) -> Sampled:
        """A legal location for `compute_at`."""
        self._apply("sample_compute_location", stage, decision=_if_given(decision))
        return self._last_drawn()[0]

    @property
    def op(self) -> File | Op:
        return self._op

    @property
    def trace(self) -> Trace:
        """Its steps, with their decisions."""
        return read_trace(self._replay.trace)

    @property
    def stages(self) -> list[str]:
        return [stage.name for stage in self._replay.stages]

    def loops_of(self, stage: str) -> list[str]:
        """Outermost first."""
        if stage not in self.stages:
            raise InputError(f"there is no stage {stage!r}: there are {', '.join(self.stages)}")
        return [loop.name for loop in self._replay.stages[self.stages.index(stage)].loops]

    def extent_of(self, loop: str) -> int:
        """The most iterations that it has."""
        extents = {one.name: one.extent for stage in self._replay.stages for one in stage.loops}
        if loop not in extents:
            raise InputError(f"there is no loop {loop!r}: there are {', '.join(extents)}")
        return extents[loop]

    def emit(
        self,
        format: Literal["loops", "llvm", "asm", "steps", "trace"] = "loops",
        *,
        target: object = None,
    ) -> str:
        """What `kdyno emit --format` prints. The default target is this machine."""
        printed = self._emit(trace_file(self.trace), f"--format={format}", "--json", target=target)
        return str(json.loads(printed)["text"])

    def export(self, folder: File, *, target: object = None, entry: str = "kernel") -> list[Path]:
        """Writes a header and the target's code, as `kdyno emit` does, and returns their paths."""
        flags = f"--export={os.fspath(folder)}", f"--entry={entry}", "--json"
        printed = self._emit(trace_file(self.trace), *flags, target=target)
        return [Path(file) for file in json.loads(printed)["files"]]

    def save(self, path: File) -> None:
        """Writes the trace, for `load` and for `--schedule`."""
        Path(path).write_text(self.emit("trace"), encoding="utf-8")

    def __str__(self) -> str:
        return str(self.trace)

    def __repr__(self) -> str:
        return f"<kdyno.Schedule {self.name!r} of {self._op!r}, {len(self._steps)} steps>"

    def _apply(
        self, primitive: str, *operands: Operand, decision: Iterable[int | str] = ()
    ) -> list[str]:
        steps = (*self._steps, Step(primitive, operands, tuple(decision)))
        self._replay = self._replayed(trace_file(Trace(steps)))
        self._steps = steps
        return [result.name for result in self._replay.results]

    def _last_drawn(self) -> list[Sampled]:
        drawn = zip(self._replay.results, self.trace.steps[-1].decision, strict=True)
        return [Sampled(result.sampled, value) for result, value in drawn]

    def _adopt(self, trace: File | Source) -> None:
        self._replay = self._replayed(trace)
        self._steps = self.trace.steps

    def _replayed(self, trace: File | Source) -> trace_pb2.Replay:
        seed = (f"--seed={seed}" for seed in _if_given(self._seed))
        printed = self._emit(trace, "--format=replay", *seed)
        return json_format.Parse(printed, trace_pb2.Replay(), ignore_unknown_fields=True)

    def _emit(self, trace: File | Source | None, *flags: str, target: object = None) -> bytes:
        with spelling() as speller:
            command = ["emit", *flags]
            if trace is not None:
                command.append(f"--schedule={speller.kernel(trace)}")
            command += target_flags(target)
            return self._program.run([*command, "--", speller.op(self._op)])


def trace_file(trace: Trace, name: str = "schedule") -> Source:
    return Source(json_format.MessageToJson(trace_message(trace)), f"{name}.json")


def _if_given(value: int | str | None) -> list[int | str]:
    return [] if value is None else [value]
