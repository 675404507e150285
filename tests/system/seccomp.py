"""Runs a seccomp program as Linux would, for an architecture whose Linux is not at hand."""

import operator
import struct

AUDIT_ARCH_AARCH64 = 0xC00000B7
ALLOW, TRAP, ERRNO, KILL = 0x7FFF0000, 0x00030000, 0x00050000, 0

# The instructions of classic BPF that libseccomp writes.
LOAD, AND, JUMP, RETURN = 0x20, 0x54, 0x05, 0x06
TESTS = {0x15: operator.eq, 0x25: operator.gt, 0x35: operator.ge}


def verdict(program, number, *arguments, architecture=AUDIT_ARCH_AARCH64):
    data = struct.pack("<IIQ6Q", number, architecture, 0, *arguments, *[0] * (6 - len(arguments)))
    position = accumulator = 0
    while True:
        code, if_true, if_false, constant = program[position]
        position += 1
        if code == RETURN:
            return constant
        if code == LOAD:
            (accumulator,) = struct.unpack_from("<I", data, constant)
        elif code == AND:
            accumulator &= constant
        elif code == JUMP:
            position += constant
        else:
            position += if_true if TESTS[code](accumulator, constant) else if_false
