# shellcheck shell=sh
# Shared by the scripts: installing what is missing, and building.

as_root() {
    if [ "$(id -u)" -eq 0 ]; then "$@"; else sudo "$@"; fi
}

# install_packages APT DNF BREW: each is a list of names for that package manager.
# shellcheck disable=SC2086 # the lists are meant to be split
install_packages() {
    if command -v apt-get >/dev/null; then
        as_root apt-get update -qq || echo "Some package lists are out of date; going on." >&2
        as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends $1
    elif command -v dnf >/dev/null; then
        as_root dnf install -y $2
    elif command -v brew >/dev/null; then
        brew install $3
    else
        echo "Found no apt, dnf or Homebrew. Install these by hand (Debian's names): $1" >&2
        return 1
    fi
}

have() {
    for program; do
        command -v "$program" >/dev/null || return 1
    done
}

install_build_tools() {
    have cc meson ninja pkg-config && pkg-config --exists libuv sqlite3 hwloc jansson &&
        { pkg-config --exists msgpack-c || pkg-config --exists msgpack; } &&
        pkg-config --exists OpenCL-Headers SPIRV-Headers vulkan &&
        { [ "$(uname)" != Linux ] || pkg-config --exists libseccomp; } &&
        { [ "$(uname -m)" != x86_64 ] || echo '#include <Zydis/Zydis.h>' | cc -E - >/dev/null 2>&1; } &&
        return
    echo "Installing the compiler and libraries..." >&2
    install_packages \
        "gcc libc6-dev meson ninja-build pkg-config libuv1-dev libmsgpack-dev libsqlite3-dev
         libhwloc-dev libjansson-dev opencl-c-headers libvulkan-dev spirv-headers
         libzydis-dev libzycore-dev libseccomp-dev" \
        "gcc meson ninja-build pkgconf-pkg-config libuv-devel msgpack-devel sqlite-devel
         hwloc-devel jansson-devel opencl-headers vulkan-loader-devel spirv-headers-devel
         zydis-devel libseccomp-devel" \
        "meson ninja pkg-config libuv msgpack sqlite hwloc jansson opencl-headers vulkan-headers
         vulkan-loader spirv-headers zydis"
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
    as_root sh -c 'command -v debootstrap' >/dev/null || install_packages debootstrap "" ""
    as_root apt-get update -qq || echo "Some package lists are out of date; going on." >&2
    # shellcheck disable=SC2016 # apt expands it
    mirror=$(apt-get indextargets --format '$(REPO_URI)' "Codename: $release" "Origin: Debian" |
        head -n 1)
    [ -n "$mirror" ] || die "apt has no mirror of Debian $release"
    as_root rm -rf --one-file-system "$directory.part"
    as_root debootstrap --variant=minbase "$@" "$release" "$directory.part" "$mirror"
    as_root mv "$directory.part" "$directory"
}
