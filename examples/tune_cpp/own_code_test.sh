#!/bin/bash
set -euo pipefail
CC=$KDYNO_TOOLCHAIN/bin/clang KDYNO_DATA=$TEST_TMPDIR/data "$1" |
  grep -E '^The best of 24 trials runs at [0-9.]+ GFLOP/s$'
