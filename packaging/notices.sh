#!/usr/bin/env bash
# Copies the licence notice of each LIBRARY, from the package that installed it, into FOLDER.
# FOLDER/INDEX says which notice is whose. Fails if any library has no notice.
#   packaging/notices.sh FOLDER LIBRARY...
# NOTICES names a folder of notices to use first, each in a file with its library's name.
# FOR_OWN_USE=1 makes a missing notice a warning, for a build that stays on this machine.
set -euo pipefail
shopt -s nullglob
folder=${1:?usage: notices.sh FOLDER LIBRARY...}
shift
common=/usr/share/common-licenses

# Each from_* function copies one library's notice and prints where it went, or prints nothing.
keep() {
    mkdir -p "$folder/$1"
    cp -rL "${@:2}" "$folder/$1"
    echo "$1"
}

from_user() {
    local name=${1##*/}
    [[ -z ${NOTICES:-} || ! -s $NOTICES/$name ]] || keep supplied "$NOTICES/$name"
}

# portable.sh has put the notices of conda-forge's packages beside their lib/.
from_conda() {
    local root=${1%/lib/*} record package files
    for record in "$root"/conda-meta/*.json; do
        grep -qF "\"${1#"$root"/}\"" "$record" || continue
        package=$(basename "$record" .json)
        files=("$root/notices/$package"/*)
        [[ ${#files[@]} -eq 0 ]] || keep "$package" "${files[@]}"
        return
    done
}

# /lib is a link to /usr/lib, and dpkg knows a file by only one of its two paths.
from_debian() {
    local package
    package=$(dpkg-query -S "$1" "${1#/usr}" 2>/dev/null | awk -F: 'NR == 1 { print $1 }') || true
    [[ ! -s /usr/share/doc/$package/copyright ]] || keep "$package" "/usr/share/doc/$package/copyright"
}

lacking() {
    echo "dist: $1" >&2
    failed=true
}

mkdir -p "$folder"
: >"$folder/INDEX"
failed=false
for library; do
    name=${library##*/}
    place=$(from_user "$library")
    [[ $place ]] || place=$(from_conda "$(realpath "$library")")
    [[ $place ]] || place=$(from_debian "$(realpath "$library")")
    if [[ $place ]]; then
        printf '%-20s %s\n' "$name" "$place" >>"$folder/INDEX"
    else
        lacking "found no licence notice for $name ($library)"
    fi
done

# Debian's notices point to the long licences, and LGPL 3 is a set of additions to GPL 3.
mapfile -t cited < <({
    grep -rhoP "$common/\K[\w.-]*\w" "$folder"
    grep -rqE "$common/LGPL(-3|[^-]|$)|conditions of version 3 of the GNU General" "$folder" && echo GPL-3
} | sort -u)
for name in "${cited[@]}"; do
    if [[ $(from_user "$name") ]]; then
        continue
    elif [[ -s $common/$name ]]; then
        keep common-licenses "$common/$name" >/dev/null
    else
        lacking "a notice refers to the licence $name, which is not in $common"
    fi
done

if $failed && [[ ${FOR_OWN_USE:-} ]]; then
    echo "dist: this build lacks those notices, so do not give it to anyone else." >&2
elif $failed; then
    cat >&2 <<'END'
dist: the bundle must carry the notice of every library in it, so it was not made.
  Notices come from Debian's packages, or from conda-forge's after `scripts/setup.sh --portable`.
  To supply one yourself, save it in a folder under the name above, and set NOTICES to that folder.
END
    exit 1
fi
