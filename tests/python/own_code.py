"""Mutators and runners that are made of plain functions."""

import kdyno

FOREVER = "1h"


class Mutator(kdyno.PyMutator):
    """Of a function, which its clones share."""

    def __init__(self, function):
        self.function = function

    def initialize_with_tune_context(self, context):
        self.context = context

    def apply(self, trace, rng):
        return self.function(self, trace, rng)


class Runner(kdyno.PyRunner):
    def __init__(self, function):
        self.function = function

    def run(self, candidates):
        return self.function(candidates)


def made_up_time(trace):
    return 1e-6 * (1 + sum(one.value for one in trace.decisions if one.choices))


def made_up_times(candidates):
    return [made_up_time(one.trace) for one in candidates]


def redraw(_mutator, trace, rng):
    decision = rng.choice([one for one in trace.decisions if one.choices])
    return trace.with_decision(decision, rng.choice(decision.choices))
