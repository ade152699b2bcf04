# Sourced by the other scripts: installs what they need and lack, and says so.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
cache=${XDG_CACHE_HOME:-$HOME/.cache}/inflight

say() { echo "inflight: $*" >&2; }
die() { say "$*"; exit 1; }

need_rust() {
    command -v cargo >/dev/null || PATH=$HOME/.cargo/bin:$PATH
    command -v cargo >/dev/null || die "install Rust 1.95 or later, for example with rustup"
}

as_root() {
    if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

# need_packages WHAT DEBIAN_PACKAGE...; WHAT names them for systems without apt.
need_packages() {
    local what=$1 package missing=()
    shift
    if ! command -v apt-get >/dev/null; then
        say "cannot install packages on this system; it needs $what (on Debian: $*)"
        return
    fi
    for package; do
        dpkg-query -W -f '${Status}\n' "$package" 2>/dev/null | grep -q 'ok installed' || missing+=("$package")
    done
    [ ${#missing[@]} = 0 ] && return
    say "installing ${missing[*]}"
    as_root apt-get update -qq >&2 || say "could not refresh the package lists"
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2 ||
        die "could not install ${missing[*]}; install them and try again"
}

need_runtime() {
    need_rust
    if [ "$(uname -s)" != Linux ]; then
        say "cannot install packages on this system; it needs a Vulkan driver (on macOS, the Vulkan SDK)"
        return
    fi
    need_packages "a C linker, the Vulkan loader, libX11, libXcursor, libXi and libxkbcommon-x11" \
        gcc libc6-dev libvulkan1 libx11-6 libx11-xcb1 libxcursor1 libxi6 libxkbcommon-x11-0
}

need_lavapipe() {
    need_packages "a Vulkan driver, such as Mesa's lavapipe" mesa-vulkan-drivers
}

# try_conda_packages FOLDER PACKAGE...; returns 1 if they are missing and there is no conda to install them.
try_conda_packages() {
    local folder=$1 conda
    shift
    [ "$(cat "$folder/.installed" 2>/dev/null)" = "$*" ] && return
    conda=$(command -v micromamba || command -v mamba || command -v conda) || return 1
    say "installing $* from conda-forge into $folder"
    "$conda" create -q -y -p "$folder" --override-channels -c conda-forge "$@" >&2 || die "could not install $*"
    echo "$*" >"$folder/.installed"
}

need_conda_packages() {
    try_conda_packages "$@" || die "install micromamba or conda, which brings these from conda-forge: ${*:2}"
}

# Tools that Debian lacks, or has too old: shaderc, a lavapipe with swapchain_maintenance1, and a
# validation layer that sees present semaphores. The compiler is pinned because its output is committed.
newer_tools=(shaderc=2026.3 glslang=16.6.0 mesa-lavapipe=26.2 vulkan-validation-layers=1.4.341)

need_newer_tools() {
    export INFLIGHT_TOOLS=${INFLIGHT_TOOLS:-$cache/tools}
    export SHADERC_LIB_DIR=$INFLIGHT_TOOLS/lib
    need_conda_packages "$INFLIGHT_TOOLS" "${newer_tools[@]}"
}

# As need_newer_tools, but outside CI a machine without conda goes on with INFLIGHT_TOOLS unset.
want_newer_tools() {
    if [ -n "${CI:-}" ] || try_conda_packages "${INFLIGHT_TOOLS:-$cache/tools}" "${newer_tools[@]}"; then
        need_newer_tools
    else
        unset INFLIGHT_TOOLS
    fi
}

# Runs a command whose programs have the feature `glsl`, where they can find shaderc.
with_shaderc() {
    LD_LIBRARY_PATH=$SHADERC_LIB_DIR${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH} "$@"
}

# Builds in release mode, with any further options, and sets `inflight` to the program's path.
build_release() {
    cargo build --release --locked --manifest-path "$root/Cargo.toml" "$@" >&2
    inflight=${CARGO_TARGET_DIR:-$root/target}/release/inflight
}
