"""What another project's WORKSPACE calls before it depends on `@kdyno//client`.

That project has a compiler of its own. So unlike third_party/environment.bzl, this must say where
the headers and libraries are.
"""

_BUILD = """
package(default_visibility = ["//visibility:public"])

exports_files(["grpc_cpp_plugin", "protoc"])

cc_library(
    name = "libraries",
    hdrs = glob(["include/**"], exclude = ["include/llvm*/**"]),
    # The packaged Abseil and gRPC are release builds, and their inline code must agree with them.
    defines = ["NDEBUG", "NDEBUG_SANITIZER"],
    includes = ["include"],
    linkopts = {linkopts},
)

[alias(name = name, actual = ":libraries") for name in ["absl", "crypto", "dlpack", "grpc", "protobuf"]]

cc_library(
    name = "llvm_target_parser",
    hdrs = glob(["include/llvm*/**"]),
    linkopts = ["-lLLVMTargetParser", "-lLLVMSupport", "-lLLVMDemangle"],
    deps = [":libraries"],
)
"""

def _output_of(ctx, command):
    result = ctx.execute(command, timeout = 3600)
    if result.return_code:
        fail("{} failed: {}".format(command[0], result.stderr))
    return result.stdout.strip()

def _client_libraries(ctx):
    ctx.watch(Label("//:environment.yml"))
    prefix = _output_of(ctx, [ctx.path(Label("//:tools/client_libraries.sh"))])
    flags = _output_of(ctx, [prefix + "/bin/pkg-config", "--libs", "grpc++", "protobuf", "libcrypto"])
    linkopts = ["-L" + prefix + "/lib", "-Wl,-rpath," + prefix + "/lib", "-Wl,--as-needed"]
    linkopts += [flag for flag in flags.split(" ") if flag.startswith("-l")]
    for path in ("bin/grpc_cpp_plugin", "bin/protoc", "include"):
        ctx.symlink(prefix + "/" + path, path.removeprefix("bin/"))
    ctx.file("BUILD.bazel", _BUILD.format(linkopts = repr(linkopts)))

_client_libraries_repository = repository_rule(implementation = _client_libraries)

def kdyno_dependencies(name = "env"):
    """Installs gRPC, Protobuf, Abseil and LLVM from conda-forge, in ~/.cache/kdyno.

    Args:
      name: If `env` is taken, give another, and kdyno's repository a `repo_mapping` to it.
    """
    _client_libraries_repository(name = name)
