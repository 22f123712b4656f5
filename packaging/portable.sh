#!/usr/bin/env bash
# Brings glibc 2.28, and the libraries built against it, from conda-forge into .deps/portable.
# scripts/setup.sh runs this, and adds two libraries of the system's.
set -euo pipefail
cd "$(dirname "$0")/.."
root=$PWD/.deps/portable
[[ -d $root/notices ]] && exit
if ! command -v micromamba >/dev/null; then
    echo "setup: a build for glibc 2.28 needs micromamba (https://mamba.readthedocs.io)" >&2
    exit 1
fi

echo "setup: fetching glibc 2.28 and libraries built for it into .deps/portable"
[[ $(uname -m) == x86_64 ]] && platform=64 || platform=$(uname -m)
# The bundle's libraries alone, without the programs that come with them and all that those need.
libraries=(zstd=1.5.7 yajl=2.1.0 elfutils=0.194 libsqlite=3.53.4=\*_103 libzlib=1.3.2 libunwind=1.8.3
    liblzma bzip2)
rm -rf "$root"
micromamba create -y -q --no-deps -p "$root" -c conda-forge "sysroot_linux-$platform=2.28" \
    "kernel-headers_linux-$platform=4.18" zstd-static=1.5.7 zlib=1.3.2 "${libraries[@]}" >/dev/null

# Notices are kept in micromamba's cache and not installed, and the cache may be cleared.
notices=$root/notices.partial
mkdir "$notices"
for record in "$root"/conda-meta/*.json; do
    unpacked=$(sed -n 's/.*"extracted_package_dir": "\(.*\)".*/\1/p' "$record")
    kept=$notices/$(basename "$record" .json)
    if [[ -d $unpacked/info/licenses ]]; then
        cp -r "$unpacked/info/licenses" "$kept"
    elif [[ $kept == */libsqlite-* ]]; then
        # SQLite is in the public domain, and the first comment of its header says so.
        mkdir "$kept"
        sed -n '1,/^\*\*\*\*/p' "$root/include/sqlite3.h" >"$kept/PUBLIC-DOMAIN"
    fi
done
mv "$notices" "$root/notices"
