# shellcheck shell=bash
# The Python of `./dev`: the toolchain's, plus requirements-dev.txt and the client package.
# Sourced after workspace.sh.

VENV=$CACHE/python-$(cat "$ROOT/environment.yml" "$ROOT/requirements-dev.txt" | short_hash)
STUBS=$ROOT/client/python/kdyno/v1

install_venv() {
  [[ -e $VENV/.complete ]] && return
  say "installing requirements-dev.txt in $VENV (once)"
  "$KDYNO_TOOLCHAIN/bin/python" -m venv --clear --system-site-packages --without-pip "$VENV"
  "$VENV/bin/python" -I -m pip install --quiet --requirement "$ROOT/requirements-dev.txt" >&2
  touch "$VENV/.complete"
}

stubs_are_current() {
  [[ -e $STUBS/__init__.py && -z $(find "$ROOT/proto/kdyno" -cnewer "$STUBS/__init__.py") ]]
}

generate_stubs() {
  stubs_are_current && return
  rm -rf "$STUBS"
  mkdir -p "$STUBS"
  (
    cd "$ROOT/proto" || exit
    "$KDYNO_TOOLCHAIN/bin/protoc" kdyno/v1/*.proto \
      --plugin=protoc-gen-grpc="$KDYNO_TOOLCHAIN/bin/grpc_python_plugin" \
      --{python,pyi,grpc}_out=../client/python
  )
  touch "$STUBS/__init__.py"
}

ensure_stubs() { stubs_are_current || with_lock "$BUILD/stubs.lock" generate_stubs; }

# Makes `python` that Python, for the rest of the calling script.
activate_python() {
  [[ -e $VENV/.complete ]] || with_lock "$CACHE/python.lock" install_venv
  ensure_stubs
  # The toolchain comes last, so that it hides none of the user's own programs.
  export PATH=${KDYNO_PROGRAMS:-$BUILD/bin}:$VENV/bin:$PATH:$KDYNO_TOOLCHAIN/bin
  export PYTHONPATH=$ROOT/client/python${PYTHONPATH:+:$PYTHONPATH}
  export PYTHONNOUSERSITE=1
}
