#!/usr/bin/env bash
# Profiles a sample and prints its report; with no GPU, reports on a recording instead.
set -euo pipefail
build=${1:?usage: demo.sh BUILD}
record=("$build/bin/gpuprobe" run --keep 0 --output "$build/demo.zst" --)

if ! nvidia-smi -L >/dev/null 2>&1; then
    why="There is no GPU here"
elif [[ -n ${NVCC:-} ]]; then
    "${MAKE:-make}" --no-print-directory "$build/samples/slow_kernel"
    echo "Profiling samples/cuda/slow_kernel.cu on this machine's GPU."
    exec "${record[@]}" "$build/samples/slow_kernel"
elif python3 -c 'import torch' 2>/dev/null; then
    echo "Profiling samples/torch/item_in_loop.py on this machine's GPU."
    exec "${record[@]}" python3 samples/torch/item_in_loop.py
else
    why="There is neither nvcc nor PyTorch here to run a sample with"
fi
printf '%s, so this is the report on a recording of\nsamples/torch/item_in_loop.py that was made on an H100.\n\n' "$why"
exec "$build/bin/gpuprobe-dump" tests/recordings/item_in_loop.py.zst
