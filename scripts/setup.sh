#!/usr/bin/env bash
# Installs what the build needs and the machine lacks, and says what it installs.
#   scripts/setup.sh         to build and run gpuprobe
#   scripts/setup.sh --dev   to test and lint it as well
set -euo pipefail
cd "$(dirname "$0")/.."

packages=(gcc libc6-dev make pkg-config python3 python3-venv patchelf libzstd-dev libunwind8
    libdw-dev libiberty-dev libyajl-dev libsqlite3-dev zlib1g-dev uthash-dev)
if [[ ${1:-} == --dev ]]; then
    packages+=(g++ zstd libcmocka-dev clang-format clang-tidy shellcheck)
elif [[ $# -gt 0 ]]; then
    echo "usage: $0 [--dev]" >&2
    exit 2
fi

if command -v apt-get >/dev/null; then
    missing=()
    for package in "${packages[@]}"; do
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
            missing+=("$package")
    done
    if [[ ${#missing[@]} -gt 0 ]]; then
        echo "setup: installing ${missing[*]}"
        as_root=(env DEBIAN_FRONTEND=noninteractive)
        [[ $EUID -eq 0 ]] || as_root=(sudo "${as_root[@]}")
        "${as_root[@]}" apt-get update -qq
        "${as_root[@]}" apt-get install -y -qq --no-install-recommends "${missing[@]}"
    fi
else
    echo "setup: there is no apt-get here; install your system's versions of: ${packages[*]}"
fi

pip_install() {
    [[ -x .deps/venv/bin/pip ]] || python3 -m venv .deps/venv
    .deps/venv/bin/pip install --quiet --disable-pip-version-check "$@"
}

# The build takes CUDA 13's headers, whichever CUDA the profiled program uses.
toolkit=${CUDA_HOME:-/usr/local/cuda}
has() {
    grep -qs "${2:-.}" .deps/cuda/nvidia/cu13/include/"$1" "$toolkit"/{,extras/CUPTI/}include/"$1"
}
wheels=()
has cuda.h 'define CUDA_VERSION 13' || wheels+=(nvidia-cuda-runtime==13.0.96 nvidia-cuda-crt==13.0.88)
has cupti_version.h 'define CUPTI_API_VERSION 13' || wheels+=(nvidia-cuda-cupti==13.0.85)
has nvtx3/nvToolsExt.h || wheels+=(nvidia-nvtx==13.0.85)
has nvml.h nvmlGpmSampleGet || wheels+=(nvidia-nvml-dev==13.0.87)
if [[ ${#wheels[@]} -gt 0 ]]; then
    echo "setup: fetching NVIDIA's headers into .deps/cuda: ${wheels[*]}"
    pip_install --no-deps --prefix .deps/wheels --ignore-installed "${wheels[@]}"
    ln -sfn "$(cd .deps && echo wheels/lib/python3*/site-packages)" .deps/cuda
fi

if [[ ${1:-} == --dev && ! -x .deps/venv/bin/mypy ]]; then
    echo "setup: installing pytest, ruff and mypy into .deps/venv"
    pip_install pytest==8.3.5 ruff==0.11.13 mypy==1.15.0
fi
echo "setup: done"
