# shellcheck shell=bash
# Sourced by the scripts: installs packages and builds.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
cache=${XDG_CACHE_HOME:-$HOME/.cache}/mcp-assay

as_root() {
    if [ "$(id -u)" -eq 0 ]; then
        "$@"
    elif command -v sudo >/dev/null; then
        sudo "$@"
    else
        echo "This needs root, and there is no sudo. As root, run: $*" >&2
        return 1
    fi
}

is_installed() {
    local entry=${1%\?}
    if [[ $entry == *:* ]]; then
        command -v "${entry#*:}" >/dev/null
    else
        [ "$(dpkg-query -W -f '${db:Status-Status}' "$entry" 2>/dev/null)" = installed ]
    fi
}

# install_packages LIST...: what is missing of scripts/packages/LIST.txt.
install_packages() {
    local list entry missing=() wanted=()
    if ! command -v apt-get >/dev/null; then
        echo "No apt-get here: install the equivalents of $root/scripts/packages/ yourself." >&2
        return
    fi
    for list in "$@"; do
        while read -r entry; do
            is_installed "$entry" || missing+=("${entry%:*}")
        done < <(grep '^[a-z]' "$root/scripts/packages/$list.txt")
    done
    [ ${#missing[@]} -gt 0 ] || return 0

    as_root apt-get update -qq >&2
    for entry in "${missing[@]}"; do
        if [[ $entry != *\? ]] || apt-get install -s "${entry%\?}" >/dev/null 2>&1; then
            wanted+=("${entry%\?}")
        fi
    done
    [ ${#wanted[@]} -gt 0 ] || return 0
    echo "Installing ${wanted[*]}" >&2
    as_root env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends "${wanted[@]}" >&2
}

# configure FOLDER [CMAKE OPTION]...
configure() {
    local folder=$root/$1
    shift
    [ -f "$folder/CMakeCache.txt" ] || set -- -G Ninja "$@"
    cmake -S "$root" -B "$folder" "$@" >/dev/null
}

configure_tests() {
    configure build-test -DCMAKE_BUILD_TYPE=Debug -DASSAY_TESTS=ON -DASSAY_SANITIZE=ON
}

# build FOLDER: shows progress on a terminal, and otherwise only what went wrong.
build() {
    local log
    if [ -t 2 ]; then
        cmake --build "$root/$1" --parallel "$(nproc)" >&2
    elif ! log=$(cmake --build "$root/$1" --parallel "$(nproc)" 2>&1); then
        grep -v '^\[[0-9]*/[0-9]*\]' <<<"$log" >&2
        return 1
    fi
}

build_release() {
    configure build -DCMAKE_BUILD_TYPE=Release
    build build
}

# npm_tool PACKAGE@VERSION PROGRAM: prints the program's path, installed outside the project.
npm_tool() {
    local folder=$cache/tools/${1//\//_}
    if [ ! -x "$folder/node_modules/.bin/$2" ]; then
        npm install --prefix "$folder" --ignore-scripts --no-audit --no-fund --silent "$1" >&2
    fi
    echo "$folder/node_modules/.bin/$2"
}
