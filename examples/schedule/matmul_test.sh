#!/bin/bash
set -euo pipefail
KDYNO_DATA=$TEST_TMPDIR/data "$1" | grep -E '^Correct, at [0-9.]+ GFLOP/s$'
