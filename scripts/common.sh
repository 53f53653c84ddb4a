# shellcheck shell=bash
# Sourced by the other scripts: goes to the project's root, and says where the extra tools live.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

export PROFCTL_TOOLS="${PROFCTL_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/profctl-tools}"

# build NAME [CMAKE_FLAG...] configures and builds build/NAME, and speaks only on failure.
build() {
    local directory="build/$1" log
    shift
    if ! log=$(cmake -S . -B "$directory" -G Ninja "$@" 2>&1 && cmake --build "$directory" -- -k 0 2>&1); then
        echo "$log" >&2
        return 1
    fi
}

build_release() {
    build release -DCMAKE_BUILD_TYPE=Release -DBUILD_TESTING=OFF
}

# The tests start this binary some ten thousand times. A fixed address, a static runtime and traps
# in place of UBSan's messages more than halve each start; ASan still prints where a trap was.
build_sanitized() {
    build sanitized -DCMAKE_BUILD_TYPE=Debug -DPROFCTL_WERROR=ON -DPROFCTL_SANITIZE=address,undefined \
        -DCMAKE_C_FLAGS_DEBUG="-O1 -g1 -fsanitize-undefined-trap-on-error" \
        -DCMAKE_EXE_LINKER_FLAGS="-no-pie -static-libasan"
}
