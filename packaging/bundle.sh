#!/usr/bin/env bash
# Turns what `make install` put in FOLDER/gpuprobe into a bundle that runs from any folder, by adding
# the libraries that it needs beyond the C library, and makes a tarball of it. PORTABLE is where
# those libraries come from, if not from the system.
set -euo pipefail
folder=${1:?usage: bundle.sh FOLDER [PORTABLE]}
portable=${2:-}
bundle=$folder/gpuprobe
private=$bundle/libexec/gpuprobe

mkdir -p "$private"
strip --strip-debug "$bundle/bin/gpuprobe" "$bundle/lib/libgpuprobe.so"

# The recorder opens libunwind at run time, so ldd does not list it.
if [[ $portable ]]; then
    libunwind=$portable/lib/libunwind.so.8
else
    libunwind=$(PATH=$PATH:/sbin:/usr/sbin ldconfig -p | awk '$1 == "libunwind.so.8" && !seen++ { print $NF }')
fi
: "${libunwind:?libunwind.so.8 is not installed; run scripts/setup.sh}"
mapfile -t needed < <(ldd "$bundle/bin/gpuprobe" "$libunwind" |
    awk '$2 == "=>" && $1 !~ /^lib(c|m|dl|pthread|rt)\.so/ { print $3 }' | sort -u)

# These are compiled or linked into the programs, so ldd does not list them either.
if [[ $portable ]]; then
    built_in=("$portable"/lib/lib{zstd,iberty}.a "$portable"/include/ut{hash,list}.h)
else
    mapfile -t built_in < <(
        cc -print-file-name=libzstd.a
        cc -print-file-name=libiberty.a
        cc -M -include uthash.h -include utlist.h -xc /dev/null | grep -oE '\S*/ut(hash|list)\.h'
    )
fi
"$(dirname "$0")/notices.sh" "$bundle/share/gpuprobe/licenses" "$libunwind" "${needed[@]}" "${built_in[@]}"

for library in "$libunwind" "${needed[@]}"; do
    cp -L "$library" "$private"
    patchelf --set-rpath "\$ORIGIN" "$private/$(basename "$library")"
done
patchelf --remove-rpath "$bundle/lib/libgpuprobe.so"
patchelf --force-rpath --set-rpath "\$ORIGIN/../libexec/gpuprobe" "$bundle/bin/gpuprobe"

glibc=$(objdump -p "$bundle/bin/gpuprobe" "$bundle/lib/libgpuprobe.so" "$private"/* |
    grep -o 'GLIBC_2\.[0-9]*' | sort -V | tail -n 1)
echo "${glibc#*_}" >"$bundle/share/gpuprobe/glibc"
archive=$folder/$("$bundle/bin/gpuprobe" --version | tr ' ' -)-linux-$(uname -m).tar.gz
tar -czf "$archive" -C "$folder" gpuprobe
echo "dist: made $bundle and $archive, for glibc ${glibc#*_} and later"
