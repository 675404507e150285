# shellcheck shell=bash
# Precompiled headers, which make a build three times as fast. Bazel's C++ rules know nothing of
# them, so they are made beforehand and named in a file of options. Sourced by workspace.sh.

# Bazel lets an action read undeclared headers only from the compiler's own folders.
precompiled_folder() {
  echo "$KDYNO_TOOLCHAIN/include/kdyno-$(cat "$ROOT"/tools/precompile{.sh,d/*.h} | short_hash)"
}

# Compiles NAME.h with the flags that Bazel will use. Clang refuses a header whose flags differ.
precompile_header() {
  local name=$1
  shift
  "$KDYNO_TOOLCHAIN/bin/clang" -std=c++20 -fPIC -fstack-protector -DNDEBUG -DNDEBUG_SANITIZER -w \
    -fpch-instantiate-templates "$@" -c -x c++-header "$PWD/$name.h" -o "$name.pch"
}

precompile_headers() (
  local folder=$1 optimised=(-O2 -D_FORTIFY_SOURCE=1)
  [[ -e $folder/bazelrc ]] && return
  mkdir -p "$folder"
  cd "$folder" || exit
  cp "$ROOT"/tools/precompiled/*.h .
  { precompile_header sources "${optimised[@]}" && precompile_header codegen "${optimised[@]}"; } &
  precompile_header tests -O0
  wait $!
  # The files named flags.cc hold CLI11, and are compiled without optimisation. Bazel tries the
  # patterns on a file's path and on its label, and either match will do.
  printf "build '--per_file_copt=%s@-include-pch,%s'\n" >bazelrc \
    '[.]cc$,-_test[.]cc$,-core/codegen[/:],-[/:]flags[.]cc$' "$folder/sources.pch" \
    'core/codegen[/:].*[.]cc$,-_test[.]cc$' "$folder/codegen.pch" \
    '_test[.]cc$' "$folder/tests.pch"
)

# Prints the file of options for a Bazel command. A --config changes the flags, so it gets none.
precompiled_options() {
  local folder
  if [[ " $*" == *" --config"* ]]; then
    echo /dev/null
    return
  fi
  folder=$(precompiled_folder)
  [[ -e $folder/bazelrc ]] || with_lock "$CACHE/toolchain.lock" precompile_headers "$folder"
  echo "$folder/bazelrc"
}
