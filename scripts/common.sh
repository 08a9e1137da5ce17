# shellcheck shell=sh
# Shared by the scripts: installing what is missing, and building.

as_root() {
    if [ "$(id -u)" -eq 0 ]; then "$@"; else sudo "$@"; fi
}

# package_names COLUMN NAME...: Debian's names as in that column of scripts/packages.
package_names() {
    column=$1
    shift
    for name; do
        awk -v name="$name" -v column="$column" \
            '$1 == name { name = $column; exit } END { if (name != "-") print name }' scripts/packages
    done
}

# install_packages NAME...: by Debian's names.
# shellcheck disable=SC2046 # the lists are meant to be split
install_packages() {
    if have apt-get; then
        as_root apt-get update -qq || echo "Some package lists are out of date; going on." >&2
        as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "$@"
    elif have dnf; then
        as_root dnf install -y $(package_names 2 "$@")
    elif have zypper; then
        as_root zypper --non-interactive install $(package_names 3 "$@")
    elif have pacman; then
        as_root pacman -S --needed --noconfirm $(package_names 4 "$@")
    elif have apk; then
        as_root apk add $(package_names 5 "$@")
    elif have brew; then
        brew install $(package_names 6 "$@")
    else
        echo "Found no known package manager. Install these by hand (Debian's names): $*" >&2
        return 1
    fi
}

have() {
    for program; do
        command -v "$program" >/dev/null || return 1
    done
}

BUILD_PACKAGES="gcc libc6-dev meson ninja-build pkg-config libuv1-dev libmsgpack-dev libsqlite3-dev
    libhwloc-dev libjansson-dev opencl-c-headers libvulkan-dev spirv-headers libseccomp-dev
    libdw-dev"

has_headers() {
    printf '#include <%s>\n' "$@" | cc -E -DCL_TARGET_OPENCL_VERSION=120 - >/dev/null 2>&1
}

# shellcheck disable=SC2086 # the lists are meant to be split
install_build_tools() {
    zydis=
    [ "$(uname -m)" != x86_64 ] || zydis="libzydis-dev libzycore-dev"
    have cc meson ninja pkg-config && pkg-config --exists libuv sqlite3 hwloc jansson &&
        { pkg-config --exists msgpack-c || pkg-config --exists msgpack; } &&
        { [ "$(uname)" != Linux ] || { pkg-config --exists libseccomp libdw &&
            has_headers CL/cl.h vulkan/vulkan_core.h spirv/unified1/spirv.h; }; } &&
        { [ -z "$zydis" ] || has_headers Zydis/Zydis.h; } &&
        return
    echo "Installing the compiler and libraries..." >&2
    install_packages $BUILD_PACKAGES $zydis
}

# build DIRECTORY [MESON-OPTION...]
build() {
    directory=$1
    shift
    if [ ! -f "$directory/build.ninja" ]; then
        meson setup "$directory" "$@"
    elif [ $# -gt 0 ]; then
        meson configure "$directory" "$@"
    fi
    ninja -C "$directory"
}

die() {
    echo "${0##*/}: $1" >&2
    exit 1
}

# bootstrap DIRECTORY [DEBOOTSTRAP-OPTION...]: a minimal copy of this machine's release of Debian,
# from apt's mirror. Only a finished one gets the name.
bootstrap() {
    directory=$1
    shift
    release=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
    as_root sh -c 'command -v debootstrap' >/dev/null || install_packages debootstrap
    as_root apt-get update -qq || echo "Some package lists are out of date; going on." >&2
    # shellcheck disable=SC2016 # apt expands it
    mirror=$(apt-get indextargets --format '$(REPO_URI)' "Codename: $release" "Origin: Debian" |
        head -n 1)
    [ -n "$mirror" ] || die "apt has no mirror of Debian $release"
    as_root rm -rf --one-file-system "$directory.part"
    as_root debootstrap --variant=minbase "$@" "$release" "$directory.part" "$mirror"
    as_root mv "$directory.part" "$directory"
}
