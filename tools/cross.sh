# shellcheck shell=bash
# Cross-builds the worker for AArch64 Linux. Sourced after workspace.sh. See docs/arm.md.

# Named after all that decides its contents, as the toolchain is.
KDYNO_AARCH64=$CACHE/aarch64-$(cat "$ROOT"/{environment.yml,third_party/aarch64/environment.yml} \
  "$ROOT"/tools/precompiled/{common,sources}.h | short_hash)
export KDYNO_AARCH64

# Not every mirror of conda-forge has these for AArch64.
DEBIAN_LIBRARIES=(libseccomp2 libseccomp-dev llvm-22-dev)

# What makes the toolchain's clang compile and link for AArch64.
clang_options() {
  local gcc=("$KDYNO_AARCH64"/lib/gcc/aarch64-conda-linux-gnu/*/)
  cat <<END
--target=aarch64-conda-linux-gnu
--sysroot="$KDYNO_AARCH64/aarch64-conda-linux-gnu/sysroot"
--gcc-install-dir="${gcc[0]}"
-isystem "$KDYNO_AARCH64/include"
-isystem "$KDYNO_AARCH64/debian/usr/include"
-isystem "$KDYNO_AARCH64/debian/usr/include/llvm-22"
-isystem "$KDYNO_AARCH64/debian/usr/include/llvm-c-22"
-L"$KDYNO_AARCH64/lib"
-L"$KDYNO_AARCH64/debian/usr/lib/aarch64-linux-gnu"
-L"$KDYNO_AARCH64/debian/usr/lib/llvm-22/lib"
END
}

install_aarch64_libraries() {
  [[ -e $KDYNO_AARCH64/sources.pch ]] && return
  if ! command -v micromamba mamba conda >/dev/null || ! command -v apt-get >/dev/null; then
    die "building for AArch64 needs Debian's apt-get, and micromamba, mamba or conda"
  fi
  say "installing libraries for AArch64 in $KDYNO_AARCH64 (once, about 1 GB)"
  CONDA_SUBDIR=linux-aarch64 CONDA_OVERRIDE_GLIBC=2.34 \
    install_environment "$ROOT/third_party/aarch64/environment.yml" "$KDYNO_AARCH64"
  rm -rf "$KDYNO_AARCH64/debian"
  unpack_debian_packages "$KDYNO_AARCH64/debian" arm64 "${DEBIAN_LIBRARIES[@]}" ||
    die "apt-get cannot download ${DEBIAN_LIBRARIES[*]} for arm64: build on Debian 12 or later"
  # Headers alone, and so the same for every machine.
  cp -r "$KDYNO_TOOLCHAIN"/include/{CLI,dlpack} "$KDYNO_AARCH64/include"
  clang_options >"$KDYNO_AARCH64/clang.cfg"
  cp "$ROOT"/tools/precompiled/{common,sources}.h "$KDYNO_AARCH64"
  cd "$KDYNO_AARCH64" || return
  precompile_header sources --no-default-config --config="$PWD/clang.cfg" -O2 -D_FORTIFY_SOURCE=1
}

ensure_aarch64_libraries() { with_lock "$CACHE/aarch64.lock" install_aarch64_libraries; }

# Cross-builds the targets that follow FOLDER, and makes their programs all that it holds.
build_for_aarch64() {
  local folder=$1 outputs programs program
  shift
  ensure_aarch64_libraries
  local options=(--config=aarch64
    "--per_file_copt=[.]cc$,-[/:]flags[.]cc\$@-include-pch,$KDYNO_AARCH64/sources.pch")
  bazel build "${options[@]}" "$@"
  outputs=$(bazel info "${options[@]}" execution_root)
  programs=$(bazel cquery "${options[@]}" --ui_event_filters=-info --noshow_progress --output=files \
    "set($*)")
  rm -rf "$folder"
  for program in $programs; do install -D "$outputs/$program" "$folder/${program##*/}"; done
}

build_aarch64_worker() {
  with_lock "$BUILD/aarch64.lock" build_for_aarch64 "$BUILD/aarch64" \
    //worker:kdyno-worker //worker/sandbox:kdyno-zygote //worker/standalone:kdyno
}
