#!/usr/bin/env bash
# Installs what the build needs and the machine lacks, and says what it installs.
#   scripts/setup.sh              to build and run gpuprobe
#   scripts/setup.sh --tools      only to read traces, with nothing of CUDA's
#   scripts/setup.sh --no-root    names the system's packages that are missing, and installs none
#   scripts/setup.sh --portable   also to make a bundle and a wheel for glibc 2.28
#   scripts/setup.sh --dev        also to test and lint
# A command may follow the option. It runs beside the other installs, once the system's are done.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/jobs.sh
mode=${1:-}

packages=(gcc libc6-dev make help2man libzstd-dev libdw-dev libiberty-dev libyajl-dev libsqlite3-dev
    zlib1g-dev uthash-dev)
for_recorder=(python3 python3-venv patchelf libunwind8)
for_tests=(g++ git pkg-config zstd libcmocka-dev clang libclang-rt-dev clang-format clang-tidy
    shellcheck openmpi-bin libopenmpi-dev nodejs eslint node-typescript chromium time)
case $mode in
--tools) ;;
"" | --no-root | --portable) packages+=("${for_recorder[@]}") ;;
--dev) packages+=("${for_recorder[@]}" "${for_tests[@]}") ;;
*)
    echo "usage: $0 [--tools | --no-root | --portable | --dev] [COMMAND...]" >&2
    exit 2
    ;;
esac

pip_install() {
    [[ -x .deps/venv/bin/pip ]] || python3 -m venv .deps/venv
    .deps/venv/bin/pip install --quiet --disable-pip-version-check "$@"
}

# The build takes CUDA 13's headers, whichever CUDA the profiled program uses.
toolkit=${CUDA_HOME:-/usr/local/cuda}
has() {
    grep -qs "${2:-.}" .deps/cuda/nvidia/cu13/include/"$1" "$toolkit"/{,extras/CUPTI/}include/"$1"
}

install_from_pypi() {
    local wheels=()
    has cuda.h 'define CUDA_VERSION 13' || wheels+=(nvidia-cuda-runtime==13.0.96 nvidia-cuda-crt==13.0.88)
    has cupti_version.h 'define CUPTI_API_VERSION 13' || wheels+=(nvidia-cuda-cupti==13.0.85)
    has nvtx3/nvToolsExtPayload.h nvtxRangePopPayload || wheels+=(nvidia-nvtx==13.0.85)
    has nvml.h nvmlGpmSampleGet || wheels+=(nvidia-nvml-dev==13.0.87)
    if [[ ${#wheels[@]} -gt 0 ]]; then
        echo "setup: fetching NVIDIA's headers into .deps/cuda: ${wheels[*]}"
        pip_install --no-deps --prefix .deps/wheels --ignore-installed "${wheels[@]}"
        ln -sfn "$(cd .deps && echo wheels/lib/python3*/site-packages)" .deps/cuda
    fi
    if [[ $mode == --dev ]] && ! { cmp -s tests/requirements.txt .deps/requirements.txt && [[ -d .deps/cupti12 ]]; }; then
        echo "setup: installing the tests' Python packages into .deps/venv"
        # It installs them in under half the time of the pip that comes with Python 3.11.
        pip_install pip==26.3.1
        pip_install --no-deps --no-compile -r tests/requirements.txt
        # Out of the environment, where the recorder would find it. A test needs its list of counters.
        pip_install --no-deps --upgrade --target .deps/cupti12 nvidia-cuda-cupti-cu12==12.8.90
        # Only what every one of pytest's workers loads is worth compiling.
        env -u PYTHONDONTWRITEBYTECODE .deps/venv/bin/python -c \
            'import pytest, xdist.plugin, xdist.dsession, playwright.sync_api, pyarrow.dataset, pyarrow.parquet, pandas'
        cp tests/requirements.txt .deps
    fi
}

# Unpacked and not installed, since Debian would start both as services.
unpack_prometheus() {
    echo "setup: unpacking Prometheus and node_exporter into .deps/prometheus"
    local debs deb
    debs=$(mktemp -d)
    (cd "$debs" && apt-get download -qq -o APT::Sandbox::User=root prometheus prometheus-node-exporter)
    for deb in "$debs"/*.deb; do
        dpkg-deb -x "$deb" "$debs/root"
    done
    mkdir -p .deps
    mv "$debs/root" .deps/prometheus
    rm -r "$debs"
}

missing=()
prometheus=false
if command -v apt-get >/dev/null; then
    for package in "${packages[@]}"; do
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
            missing+=("$package")
    done
    [[ $mode != --dev || -d .deps/prometheus ]] || prometheus=true
else
    echo "setup: there is no apt-get here; install your system's versions of: ${packages[*]}"
fi
if [[ ${#missing[@]} -gt 0 && $mode == --no-root ]]; then
    echo "setup: the build needs these packages: ${missing[*]}" >&2
    exit 1
fi
portable=false
if [[ $mode == --portable ]] || { [[ $mode == --dev ]] && command -v micromamba >/dev/null; }; then
    portable=true
fi

# Each install starts as soon as it can. apt stays in the foreground, where sudo can ask its question.
pypi=now
[[ " ${missing[*]}" != *" python3"* ]] || pypi=later
[[ $mode != --tools ]] || pypi=never
[[ $pypi != now ]] || start_job "the install from PyPI" install_from_pypi
! $portable || start_job "the install from conda-forge" packaging/portable.sh

as_root=(env DEBIAN_FRONTEND=noninteractive)
[[ $EUID -eq 0 ]] || as_root=(sudo "${as_root[@]}")
if [[ ${#missing[@]} -gt 0 ]] || $prometheus; then
    "${as_root[@]}" apt-get update -qq
fi
! $prometheus || start_job "the unpacking of Prometheus" unpack_prometheus
if [[ ${#missing[@]} -gt 0 ]]; then
    echo "setup: installing ${missing[*]}"
    "${as_root[@]}" apt-get install -y -qq --no-install-recommends "${missing[@]}"
fi
[[ $pypi != later ]] || start_job "the install from PyPI" install_from_pypi
[[ $# -lt 2 ]] || start_job "${*:2}" nice "${@:2}"
finish_jobs

# conda-forge has neither of these, and neither is tied to a version of glibc.
if $portable; then
    ln -sf /usr/include/{uthash.h,utlist.h,libiberty} .deps/portable/include
    ln -sf "$(cc -print-file-name=libiberty.a)" .deps/portable/lib
fi
echo "setup: done"
