# shellcheck shell=bash
# The programs that tests/system runs beside kdyno. Sourced after workspace.sh.

SYSTEM_TOOLS=$CACHE/system-tools-$(short_hash <"$ROOT/tests/system/environment.yml")

# conda-forge lacks these. Each is PROGRAM=PACKAGE, by Debian's names.
DEBIAN_TOOLS=(
  'aarch64-linux-gnu-g++=g++-aarch64-linux-gnu'
  chromedriver=chromium-driver
  chromium=chromium
  fish=fish
  ip=iproute2
  sbatch=slurm-client
  slurmctld=slurmctld
  slurmd=slurmd
  systemd-analyze=systemd
  zsh=zsh
)

install_debian_tools() {
  local tool missing=()
  for tool in "${DEBIAN_TOOLS[@]}"; do
    command -v "${tool%=*}" >/dev/null || missing+=("${tool#*=}")
  done
  ((${#missing[@]})) || return 0
  if ((EUID != 0)) || ! command -v apt-get >/dev/null; then
    die "the system tests need more programs: apt-get install ${missing[*]}"
  fi
  say "installing ${missing[*]}"
  apt-get -qq update
  DEBIAN_FRONTEND=noninteractive apt-get -qq install --no-install-recommends "${missing[@]}"
}

# conda-forge's Prometheus lacks it, and installing Debian's would start a server.
install_promtool() {
  [[ -x $SYSTEM_TOOLS/bin/promtool ]] && return
  unpack_debian_packages "$SYSTEM_TOOLS/debian" amd64 prometheus ||
    die "apt-get cannot download prometheus, for its promtool"
  ln -s ../debian/usr/bin/promtool "$SYSTEM_TOOLS/bin"
}

# Puts them on PATH, for the rest of the calling script.
activate_system_tools() {
  export PATH=$PATH:$SYSTEM_TOOLS/bin:/usr/sbin KDYNO_SYSTEM_TOOLS=$SYSTEM_TOOLS
  with_lock "$CACHE/system-tools.lock" install_debian_tools
  with_lock "$CACHE/system-tools.lock" \
    install_environment "$ROOT/tests/system/environment.yml" "$SYSTEM_TOOLS"
  with_lock "$CACHE/system-tools.lock" install_promtool
}
