"""Compiles the API's files to C++, with the environment's protoc."""

def _generate(name, stem, flags, suffix, tools):
    # It lies under external/ when another project builds it.
    folder = (Label(":sources").workspace_root + "/proto").lstrip("/")
    native.genrule(
        name = name,
        srcs = [":sources"],
        outs = ["kdyno/v1/{}{}.{}".format(stem, suffix, kind) for kind in ("h", "cc")],
        cmd = "$(location @env//:protoc) -I{} {} kdyno/v1/{}.proto".format(folder, flags, stem),
        tools = ["@env//:protoc"] + tools,
    )

def cc_messages(name, deps = []):
    """The messages of kdyno/v1/NAME.proto, included as "kdyno/v1/NAME.pb.h"."""
    _generate(name + "_generated", name, "--cpp_out=$(RULEDIR)", ".pb", [])
    native.cc_library(
        name = name,
        srcs = ["kdyno/v1/{}.pb.cc".format(name)],
        hdrs = ["kdyno/v1/{}.pb.h".format(name)],
        includes = ["."],
        visibility = ["//:core_and_above"],
        deps = deps + ["@env//:protobuf"],
    )

def cc_service(name, messages):
    """The service of kdyno/v1/MESSAGES.proto, included as "kdyno/v1/MESSAGES.grpc.pb.h"."""
    plugin = "@env//:grpc_cpp_plugin"
    flags = "--plugin=protoc-gen-grpc=$(location {}) --grpc_out=$(RULEDIR)".format(plugin)
    _generate(name + "_generated", messages, flags, ".grpc.pb", [plugin])
    native.cc_library(
        name = name,
        srcs = ["kdyno/v1/{}.grpc.pb.cc".format(messages)],
        hdrs = ["kdyno/v1/{}.grpc.pb.h".format(messages)],
        # The core has no sockets.
        visibility = ["//:above_core"],
        deps = [messages, "@env//:grpc"],
    )
