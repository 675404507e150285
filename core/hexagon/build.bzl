"""Compiles for Hexagon, with the environment's clang and lld."""

_FLAGS = [
    "--no-default-config --target=hexagon-unknown-linux-musl -mv67 -mhvx -mhvx-length=128b -G0",
    "-nostdlibinc -isystem core/hexagon/include -iquote . -fno-pic -fvisibility=hidden -fno-ident",
    # Nothing may become a call of the very routine that it implements, or round otherwise.
    "-O3 -fno-builtin -fno-math-errno -fno-strict-aliasing -ffp-contract=off",
    "-fno-vectorize -fno-slp-vectorize -fno-stack-protector -Wall -Wextra -Werror",
]

def _with_tools(name, srcs, commands):
    native.genrule(
        name = name,
        srcs = srcs,
        outs = [name + ".bin"],
        cmd = " && ".join(["bin=$$(dirname $$(realpath $(location @env//:clang)))"] + commands),
        tools = ["@env//:clang"],
    )

def hexagon_object(name, srcs, hdrs):
    """NAME.bin: one object of C and assembly, all of whose symbols a kernel's own override."""
    objects = ["$@.{}.o".format(i) for i in range(len(srcs))]
    _with_tools(name, srcs + hdrs, [
        "$$bin/clang {} -c $(location {}) -o {}".format(" ".join(_FLAGS), source, output)
        for source, output in zip(srcs, objects)
    ] + [
        "$$bin/ld.lld --relocatable {} -o $@".format(" ".join(objects)),
        "$$bin/llvm-objcopy --weaken $@",
        "rm " + " ".join(objects),
    ])

def hexagon_program(name, objects):
    """NAME.bin: a static program."""
    _with_tools(name, objects, ["$$bin/ld.lld --static --image-base=0x100000 $(SRCS) -o $@"])
