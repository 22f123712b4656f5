#!/usr/bin/env bash
# Runs clang-tidy on every core.
#   scripts/tidy.sh FILE... -- COMPILER_FLAG...
set -euo pipefail

# A process takes several files, which is quicker. But the checks of va_list go wrong after a
# process's first file, so a file that has a va_list runs alone, and the others do without them.
alone=()
together=()
while [[ ${1:?usage: tidy.sh FILE... -- COMPILER_FLAG...} != -- ]]; do
    if grep -qE '\bva_[a-z]+\b' "$1"; then
        alone+=("$1")
    else
        together+=("$1")
    fi
    shift
done
shift

# Unbounded, the analyzer spends most of CI's ten minutes inside uthash's macros.
flags=("$@" -Wreserved-identifier -Xclang -analyzer-config -Xclang max-nodes=20000)
# Without carets the compiler does not count the system headers' warnings. clang-tidy draws its own.
flags+=(-fno-caret-diagnostics)
# Huge pages save the time that would go to page faults.
export GLIBC_TUNABLES=glibc.malloc.hugetlb=1:glibc.malloc.top_pad=33554432

runs() {
    local at
    for ((at = 0; at < ${#together[@]}; at += 8)); do
        echo "--checks=-clang-analyzer-valist.* ${together[*]:at:8} -- ${flags[*]}"
    done
    for at in "${alone[@]}"; do
        echo "$at -- ${flags[*]}"
    done
}
runs | xargs --no-run-if-empty -L 1 -P "$(nproc)" clang-tidy --quiet
