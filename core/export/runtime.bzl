"""Compiles what exported kernels need, with the environment's clang and its C library headers."""

def runtime_files(name, flags = ""):
    """NAME/parallel_for.bin and NAME/c_library.bin, for the architecture NAME."""
    clang = " ".join([
        "$$clang --no-default-config --target={}-linux-gnu".format(name),
        "--sysroot=$${{clang%/bin/*}}/{}-conda-linux-gnu/sysroot".format(name),
        "-O2 -fPIC -fno-stack-protector -fno-ident -Wall -Wextra -Werror -iquote .",
        flags,
    ])
    library = "-w -fno-builtin -shared -nostdlib -fuse-ld=lld -Wl,-soname,libc.so.6,-s"
    native.genrule(
        name = name + "_runtime",
        srcs = ["c_library.c", "parallel_for.c", "parallel_for.h"],
        outs = [name + "/parallel_for.bin", name + "/c_library.bin"],
        cmd = " && ".join([
            "clang=$$(realpath $(location @env//:clang))",
            "{} -c $(location parallel_for.c) -o $(location {}/parallel_for.bin)".format(clang, name),
            "{} {} $(location c_library.c) -o $(location {}/c_library.bin)".format(clang, library, name),
        ]),
        tools = ["@env//:clang"],
    )
