"""What goes wrong with a call. What goes wrong with a candidate is its Result instead."""


class Error(Exception):
    """The base of kdyno's exceptions."""


class InputError(Error, ValueError):
    """A wrong option, an unreadable input or an unknown id. Nothing was queued."""


class NoRecordError(Error, LookupError):
    """No schedule of a workload has been measured and found ok."""


class FarmError(Error):
    """The coordinator is unreachable or refuses, or its workers cannot take the work."""
