# shellcheck shell=bash
# `./dev fuzz`. Sourced after workspace.sh.

SEEDS=$ROOT/tests/fuzz/seeds
FUZZ=$BUILD/fuzz

fuzz_targets() { find "$SEEDS" -mindepth 1 -maxdepth 1 -printf '%f\n' | sort; }

build_fuzzer() {
  local program
  bazel build --config=fuzz //tests/fuzz:fuzzer
  program=$(bazel cquery --config=fuzz --ui_event_filters=-info --noshow_progress --output=files \
    //tests/fuzz:fuzzer)
  # The link in .build is missing until there has been a plain build.
  install -D "$(bazel info execution_root)/bazel-out/${program#*bazel-out/}" "$FUZZ/fuzzer"
}

# libFuzzer adds to the first folder that it is given, so that later runs go on from this one.
run_fuzzer() {
  local name=$1 seconds=$2 folder=$FUZZ/$1
  mkdir -p "$folder/corpus"
  # The packaged Protobuf grows containers without telling AddressSanitizer. The memory has room
  # for an archive that expands to its limit.
  if KDYNO_FUZZ_TARGET=$name ASAN_OPTIONS=detect_container_overflow=0 \
    UBSAN_OPTIONS=print_stacktrace=1 PATH=$KDYNO_TOOLCHAIN/bin:$PATH "$FUZZ/fuzzer" \
    -max_total_time="$seconds" -timeout=60 -rss_limit_mb=4096 -artifact_prefix="$folder/" \
    "$folder/corpus" "$SEEDS/$name" 2>"$folder/log"; then
    say "fuzz $name: $(tail -n 1 "$folder/log")"
  else
    grep -v '^#' "$folder/log" | tail -n 60 >&2
    return 1
  fi
}

# Runs each target named for SECONDS, even after one has failed.
fuzz() {
  local seconds=$1 name failed=()
  [[ -n ${KDYNO_NO_BUILD:-} ]] || build_fuzzer
  for name in "${@:2}"; do run_fuzzer "$name" "$seconds" || failed+=("$name"); done
  if ((${#failed[@]})); then
    say "fuzz failed: ${failed[*]}; the inputs and logs are in $FUZZ"
    return 1
  fi
  say "fuzz passed"
}
