#!/usr/bin/env bash
# Each argument is history_test, built with a bug in the handling of leases. Its model must object.
for test in "$@"; do
  output=$("$test" 2>&1) && { echo "$test passed" && exit 1; }
  grep -q 'history_test.cc:.*Failure' <<<"$output" || { echo "$output" && exit 1; }
done
exit 0
