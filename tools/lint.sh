# shellcheck shell=bash
# `./dev lint` and `./dev format`. Sourced after workspace.sh and python.sh, and run in the root.

# Each line: a layer, then the layers that it must not see.
LAYERS="\
proto core server worker client compiler
core server worker client compiler
core/base core/target core/runner core/op
core/target core/runner
core/op core/schedule core/target core/runner
core/schedule core/codegen core/search
core/codegen core/search
server worker client compiler
worker server client compiler core/schedule core/codegen core/search
client server worker compiler
compiler server worker client"

# Those of the project's files that match the patterns, committed or not. The kernels under tests/
# are faulty on purpose.
files() {
  git ls-files --cached --others --exclude-standard -- "$@" ':!tests/kernels/*.[ch]*' |
    sort | comm -23 - <(git ls-files --deleted | sort)
}

cc_files() { files '*.c' '*.cc' '*.h'; }
bazel_files() { files '*BUILD' '*BUILD.bazel' '*WORKSPACE' '*.bzl'; }
shell_files() { files '*.sh' '*.sbatch' dev kdyno .ci/run; }

# Runs a command on the files named on standard input.
on_files() { xargs --no-run-if-empty --delimiter='\n' "$@"; }

# The working tree's changes and the commits that upstream lacks, or failing those the last commit.
changed_files() {
  local base
  base=$(git merge-base HEAD '@{upstream}' 2>/dev/null) || base=
  if [[ -z $base ]] || git diff --quiet "$base"; then
    base=$(git rev-parse --quiet --verify HEAD~) || base=$(git hash-object -t tree /dev/null)
  fi
  git diff --name-only "$base"
  git ls-files --others --exclude-standard
}

# A header is checked through the source beside it, if there is one.
translation_units() {
  local file
  while read -r file; do
    if [[ -e ${file%.h}.cc ]]; then echo "${file%.h}.cc"; else echo "$file"; fi
  done | sort -u
}

# Reads the files named on standard input, with the precompiled header NAME, which saves a third of
# the time. Further arguments are the flags that it was compiled with.
tidy_with() {
  local flags=(-include-pch "$(precompiled_folder)/$1.pch" -fPIC -fstack-protector "${@:2}")
  on_files --max-args=1 --max-procs="$(nproc)" clang-tidy --quiet "${flags[@]/#/--extra-arg=}"
}

check_tidy() {
  local scope=$1 selected status=0
  selected=$(files '*.cc' '*.h' ':!examples' ':!tools' ':!core/hexagon/*/*')
  [[ $scope == all ]] || selected=$(comm -12 <(echo "$selected") <(changed_files | sort))
  [[ -n $selected ]] || return 0
  # For the generated headers that compile_flags.txt names.
  bazel build --ui_event_filters=-info --noshow_progress --show_result=0 //proto/... || return
  selected=$(translation_units <<<"$selected")
  sed -n '/_test[.]cc$/p' <<<"$selected" | tidy_with tests || status=$?
  sed '/_test[.]cc$/d' <<<"$selected" | tidy_with sources -O2 -D_FORTIFY_SOURCE=1 || status=$?
  return "$status"
}

# Fails if a layer could depend on, or does depend on, one that it must not see.
check_layers() {
  local layer others forbidden query='set()' breaches
  while read -r layer others; do
    forbidden="kind(rule, //${others// //... + //}/...)"
    query+=" + visible(some(kind(rule, //$layer/...)), $forbidden)"
    query+=" + (deps(//$layer/..., 1) ^ $forbidden)"
  done <<<"$LAYERS"
  breaches=$(bazel query --ui_event_filters=-info --noshow_progress --noimplicit_deps "$query") ||
    return
  [[ -z $breaches ]] && return
  printf 'Visible to a layer that must not see them:\n%s\n' "$breaches"
  return 1
}

check_buildifier() {
  # Bazel 7 has the C++ and shell rules built in, and loading them would mean a download.
  local builtin=(-native-cc-{binary,library,test,toolchain,toolchain-suite} -native-sh-test)
  bazel_files | on_files buildifier -mode=check -lint=warn \
    -warnings="$(IFS=, && echo "${builtin[*]}"),-function-docstring-args"
}

check_clang_format() { cc_files | on_files clang-format --dry-run --Werror; }
check_buf() { buf lint proto && buf format --diff --exit-code proto; }
check_breaking() { buf breaking proto --against proto/released.binpb; }
check_shellcheck() { shell_files | on_files shellcheck --external-sources; }
check_ruff() { ruff check --quiet && ruff format --quiet --check; }
check_mypy() { "$VENV/bin/python" -m mypy --no-error-summary; }

# Runs every check, even after one has failed. SCOPE, `changed` or `all`, applies to clang-tidy.
lint() {
  local scope=$1 check failed=()
  for check in clang_format buildifier buf breaking shellcheck ruff mypy layers tidy; do
    say "lint: $check"
    "check_$check" "$scope" || failed+=("$check")
  done
  if ((${#failed[@]})); then
    say "lint failed: ${failed[*]}"
    return 1
  fi
  say "lint passed"
}

format() {
  cc_files | on_files clang-format -i
  bazel_files | on_files buildifier
  buf format --write proto
  ruff check --quiet --select=I --fix
  ruff format --quiet
}
