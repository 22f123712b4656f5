#!/usr/bin/env bash
# Writes a man page for the program and for each of its commands, from their --help.
set -euo pipefail
tool=${1:?usage: manual.sh PROGRAM FOLDER}
folder=${2:?usage: manual.sh PROGRAM FOLDER}
version=$("$tool" --version)

page() {
    help2man --no-info --version-string="${version#* }" --source="$version" --name="$3" \
        --help-option="$2 --help" "$tool" |
        sed "s/^\.TH GPUPROBE /.TH ${1^^} /; s/^gpuprobe \\\\- /$1 \\\\- /" >"$folder/$1.1"
}

mkdir -p "$folder"
page gpuprobe "" "say what bounds a CUDA program, from one ordinary run"
"$tool" --help | grep '^  [a-z]' | while read -r command purpose; do
    page "gpuprobe-$command" "$command" "$purpose"
done
