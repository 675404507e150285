"""Adds a mutator of your own to the default set.

python examples/tune/mutator.py [TRIALS]
"""

import sys

import kdyno

TRIALS = int(sys.argv[1]) if len(sys.argv) > 1 else 128


class ScaleTiles(kdyno.PyMutator):
    """Makes one tile larger and another smaller, which keeps about the same amount in cache."""

    def initialize_with_tune_context(self, context):
        print(f"{self} joins the search for {context.workload} on {context.target['mcpu']}")

    def apply(self, trace, rng):
        sizes = [
            decision
            for decision in trace.decisions
            if any(step.primitive == "split" for step in decision.used_by)
        ]
        can_grow = [one for one in sizes if one.value * 2 in one.choices]
        if not can_grow:
            return None
        grown = rng.choice(can_grow)
        can_shrink = [one for one in sizes if one != grown and one.value // 2 in one.choices]
        if not can_shrink:
            return None
        shrunk = rng.choice(can_shrink)
        return trace.with_decision(grown, grown.value * 2).with_decision(shrunk, shrunk.value // 2)


with kdyno.connect() as farm:
    mutators = {"DefaultLLVM": 0.7, ScaleTiles(): 0.3}
    print(farm.tune("matmul:m=96,n=128,k=64", trials=TRIALS, mutators=mutators))
