#!/usr/bin/env bash
# Prints the C++ source of PageFiles(), which holds the text files that are named as arguments.
set -euo pipefail
cat <<'END'
#include "server/web/page_files.h"
std::span<const kdyno::PageFile> kdyno::PageFiles() {
  static constexpr PageFile kFiles[] = {
END
for file in "$@"; do
  echo "{\"${file##*/}\", \"\""
  od -An -v -tx1 "$file" | sed 's/ /\\x/g; s/.*/"&"/'
  echo '},'
done
echo '}; return kFiles; }'
