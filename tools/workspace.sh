# shellcheck shell=bash
# Sets up the toolchain and builds the programs. Sourced by `./kdyno` and `./dev`, which set ROOT.

CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/kdyno
BUILD=$ROOT/.build

# shellcheck source=tools/precompile.sh
source "$ROOT/tools/precompile.sh"

short_hash() { sha256sum | cut -c1-12; }

# Named after its contents, so that checkouts share it and a change of versions gets a new one.
KDYNO_TOOLCHAIN=$CACHE/toolchain-$(short_hash <"$ROOT/environment.yml")
export KDYNO_TOOLCHAIN
SIMULATOR=$KDYNO_TOOLCHAIN/bin/qemu-hexagon

say() { printf 'kdyno: %s\n' "$*" >&2; }

die() {
  say "$@"
  exit 2
}

# Runs a step of the set-up while no other process runs one under the same lock file. Standard
# input and output belong to the user's command, so the step gets neither.
with_lock() {
  local lock=$1
  shift
  mkdir -p "$(dirname "$lock")"
  (
    flock 9
    "$@" 9>&- </dev/null >&2
  ) 9>"$lock"
}

# Creates an environment in PREFIX from the packages given, with whatever installer is at hand.
create_environment() {
  local prefix=$1 client
  shift
  for client in micromamba mamba conda; do
    command -v "$client" >/dev/null || continue
    "$client" create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge "$@"
    return
  done
  python3 -m pip --version >/dev/null 2>&1 ||
    die "the set-up needs micromamba, mamba, conda, or python3 with pip: install one of them"
  python3 -m pip install --quiet --upgrade --target "$CACHE/rattler" 'py-rattler>=0.9,<1'
  PYTHONPATH=$CACHE/rattler python3 "$ROOT/tools/install_conda_packages.py" "$prefix" "$@"
}

# Installs the packages that the environment file FILE lists in PREFIX, unless that has been done.
install_environment() {
  local file=$1 prefix=$2 packages
  [[ -e $prefix/.complete ]] && return
  # Given the file itself, each installer would add the user's own channels in its own way.
  mapfile -t packages < <(sed -n '/^dependencies:/,$s/^  - //p' "$file")
  rm -rf "$prefix"
  create_environment "$prefix" "${packages[@]}"
  touch "$prefix/.complete"
}

install_toolchain() {
  [[ -e $KDYNO_TOOLCHAIN/.complete ]] && return
  say "installing the toolchain in $KDYNO_TOOLCHAIN (once, about 4 GB)"
  install_environment "$ROOT/environment.yml" "$KDYNO_TOOLCHAIN"
}

ensure_toolchain() {
  [[ -e $KDYNO_TOOLCHAIN/.complete ]] || with_lock "$CACHE/toolchain.lock" install_toolchain
}

# Unpacks the packages that follow FOLDER and ARCHITECTURE, and lists them in FOLDER/packages. It
# has package lists of its own, so it needs no root, and it starts no package's service.
unpack_debian_packages() (
  local folder=$1 architecture=$2 scratch package
  shift 2
  scratch=$(mktemp -d) && trap 'rm -rf "$scratch"' EXIT && cd "$scratch" || exit
  mkdir -p lists/partial "$folder"
  local apt=(apt-get -qq -o "Dir::State::Lists=$scratch/lists" -o "Dir::Cache=$scratch"
    -o Dir::State::status=/dev/null -o "APT::Sandbox::User=$(id -un)"
    -o "APT::Architecture=$architecture" -o "APT::Architectures=$architecture")
  "${apt[@]}" update && "${apt[@]}" download "$@" || exit
  for package in *.deb; do
    dpkg-deb --extract "$package" "$folder" || exit
    dpkg-deb --show "$package" >>"$folder/packages"
  done
)

# conda-forge has no QEMU for Hexagon, so this unpacks Debian's or Ubuntu's. The program is static,
# and lies in one package or the other, by release.
download_simulator() (
  local unpacked package program
  unpacked=$(mktemp -d) && trap 'rm -rf "$unpacked"' EXIT || exit
  for package in qemu-user-static qemu-user; do
    unpack_debian_packages "$unpacked" amd64 "$package" || continue
    for program in "$unpacked"/usr/bin/qemu-hexagon*; do
      if [[ -L $program ]] || ! "$program" -version &>/dev/null; then continue; fi
      install "$program" "$SIMULATOR.incoming" && mv "$SIMULATOR.incoming" "$SIMULATOR"
      exit
    done
  done
  exit 1
)

install_simulator() {
  local found
  [[ -x $SIMULATOR ]] && return
  # Bazel's tests see only the toolchain, so even one on PATH gets a link there.
  if found=$(command -v qemu-hexagon || command -v qemu-hexagon-static); then
    ln -sfn "$found" "$SIMULATOR"
  elif ! command -v apt-get >/dev/null || ! download_simulator; then
    say "Hexagon kernels cannot run here until qemu-hexagon is on PATH: install qemu-user"
  fi
}

ensure_simulator() {
  [[ -x $SIMULATOR ]] || with_lock "$CACHE/toolchain.lock" install_simulator
}

# The environment's `bazel` script splits arguments at spaces, so this calls what it wraps.
bazel() (
  cd "$ROOT" || exit
  export CC=$KDYNO_TOOLCHAIN/bin/clang JAVA_HOME=$KDYNO_TOOLCHAIN/lib/jvm
  export PATH=$KDYNO_TOOLCHAIN/bin:/usr/bin:/bin
  # Only the packaged copy of Bazel's helpers can find the environment's libraries.
  local install=("$KDYNO_TOOLCHAIN"/share/bazel/install/*/)
  local options
  options=$(precompiled_options "$@")
  exec bazel-real --install_base="${install[0]%/}" --output_user_root="$CACHE/bazel" \
    --bazelrc="$options" --max_idle_secs=900 "$@"
)

# The stamp dates from the start of the last good build, and names the toolchain that it links to.
# Going by ctime catches a file moved in with an old date, and folders show deletions.
programs_are_current() {
  local stamp=$BUILD/bin/.stamp
  [[ -e $stamp && $(<"$stamp") == "$KDYNO_TOOLCHAIN" && -e $KDYNO_TOOLCHAIN/.complete ]] && [[ -z $(
    cd "$ROOT" &&
      find .bazelrc WORKSPACE BUILD.bazel third_party proto core server worker client compiler \
        -path client/python -prune -o -cnewer "$stamp" -print -quit 2>&1
  ) ]]
}

# Builds the programs and copies them to FOLDER. Further arguments go to Bazel.
build_programs_into() {
  local folder=$1 programs program
  shift
  bazel build "$@" //:programs
  programs=$(bazel cquery "$@" --ui_event_filters=-info --noshow_progress --output=files //:programs)
  mkdir -p "$folder"
  for program in $programs; do
    # A rename leaves a running program's file alone.
    install "$BUILD/$program" "$folder/.incoming"
    mv "$folder/.incoming" "$folder/${program##*/}"
  done
}

build_programs() {
  programs_are_current && return
  say "building (several minutes the first time)"
  echo "$KDYNO_TOOLCHAIN" >"$BUILD/stamp.next"
  build_programs_into "$BUILD/bin"
  mv "$BUILD/stamp.next" "$BUILD/bin/.stamp"
}

ensure_programs() {
  ensure_toolchain
  ensure_simulator
  programs_are_current || with_lock "$BUILD/lock" build_programs
}

# Whether a command should build before it runs. KDYNO_NO_BUILD=1 makes do with the last build.
build_is_due() { [[ -z ${KDYNO_NO_BUILD:-} ]] && ! programs_are_current; }
