#!/usr/bin/env bash
# Installs the part of the toolchain that the C++ client needs, and prints its folder. For deps.bzl.
set -euo pipefail
ROOT=$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/..
# shellcheck source=tools/workspace.sh
source "$ROOT/tools/workspace.sh"

names='dlpack|libabseil|libgrpc|libprotobuf|llvmdev|openssl|pkg-config|zlib'
listing=$(grep -E "^dependencies:|^  - ($names)\b" "$ROOT/environment.yml")
prefix=$CACHE/client-libraries-$(short_hash <<<"$listing")
with_lock "$CACHE/toolchain.lock" install_environment <(echo "$listing") "$prefix"
echo "$prefix"
