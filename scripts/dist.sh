#!/usr/bin/env bash
# Makes BUILD/dist/gpuprobe/ and a tarball of it: the recorder, the tools and the libraries that
# they need beyond the C library. It runs from any folder, on this glibc or a later one.
set -euo pipefail
build=${1:?usage: dist.sh BUILD}
bundle=$build/dist/gpuprobe
private=$bundle/lib/gpuprobe

rm -rf "$build/dist"
mkdir -p "$bundle/bin" "$private" "$bundle/share/licenses"
cp -P "$build"/bin/gpuprobe{,-dump} "$bundle/bin"
cp "$build/lib/libgpuprobe.so" "$bundle/lib"
cp -r README.md docs "$bundle/share"
strip --strip-debug "$bundle/bin/gpuprobe" "$bundle/lib/libgpuprobe.so"

# The recorder opens libunwind at run time, so ldd does not list it.
libunwind=$(PATH=$PATH:/sbin:/usr/sbin ldconfig -p | awk '$1 == "libunwind.so.8" && !seen++ { print $NF }')
: "${libunwind:?libunwind.so.8 is not installed; run scripts/setup.sh}"
mapfile -t needed < <(ldd "$build/bin/gpuprobe" "$libunwind" |
    awk '$2 == "=>" && $1 !~ /^lib(c|m|dl|pthread|rt)\.so/ { print $3 }' | sort -u)

keep_licence() {
    local package
    package=$(dpkg-query -S "*/$(basename "$1")" 2>/dev/null | head -n 1 | cut -d: -f1) || true
    if [[ -f /usr/share/doc/$package/copyright ]]; then
        cp "/usr/share/doc/$package/copyright" "$bundle/share/licenses/$package"
    else
        echo "dist: add the licence of $1 to $bundle/share/licenses before you pass it on" >&2
    fi
}

for library in "$libunwind" "${needed[@]}"; do
    cp -L "$library" "$private"
    patchelf --set-rpath "\$ORIGIN" "$private/$(basename "$library")"
    keep_licence "$library"
done
keep_licence libiberty.a
patchelf --set-rpath "\$ORIGIN/../lib/gpuprobe" "$bundle/bin/gpuprobe"

archive=$build/dist/$("$bundle/bin/gpuprobe" --version | tr ' ' -)-linux-$(uname -m).tar.gz
tar -czf "$archive" -C "$build/dist" gpuprobe
echo "dist: made $bundle and $archive"
