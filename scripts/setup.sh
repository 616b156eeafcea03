#!/bin/sh
# Make .venv: pyneuro, its development tools, and Janus built against one SWI-Prolog. Needs no root.
# Settings: PYTHON, SWIPL, TORCH (see docs/install.md).
set -eu
cd -P "$(dirname "$0")/.."

fail() {
    printf '%s\n' "$@" >&2
    exit 1
}

# Runs a program, and succeeds if it is Python 3.11 or later.
new_python() {
    "$1" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null
}

make_venv() {
    python=
    for candidate in "${PYTHON:-python3}" python3.13 python3.12 python3.11; do
        if new_python "$candidate"; then
            python=$candidate
            break
        fi
        [ -z "${PYTHON:-}" ] || fail "PYTHON=$PYTHON is not Python 3.11 or later."
    done
    [ -n "$python" ] || fail "pyneuro needs Python 3.11 or later. Install it, or name it: make setup PYTHON=..."
    # The interpreter itself, since PATH may lead into the environment that is about to be cleared.
    python=$("$python" -c 'import sys; print(sys._base_executable)')
    echo "Making .venv with $python"
    "$python" -m venv --clear .venv ||
        fail "Python's venv module does not work. On Debian or Ubuntu: sudo apt install python3-venv"
    echo "$PWD" >.venv/checkout
}

build_janus() {
    compiler=${CC:-$(.venv/bin/python -c 'import sysconfig; print(sysconfig.get_config_var("CC"))')}
    command -v "${compiler%% *}" >/dev/null ||
        fail "Janus is built from source and needs a C compiler. On Debian or Ubuntu: sudo apt install gcc"
    [ -f "$(.venv/bin/python -c 'import sysconfig; print(sysconfig.get_path("include"))')/Python.h" ] ||
        fail "Janus needs Python's headers. On Debian or Ubuntu: sudo apt install python3-dev"
    echo "Building Janus against $swipl"
    # Later setuptools will refuse janus-swi's metadata. Constraints do not reach an isolated build under
    # every pip, so the build runs in .venv.
    pip_install 'setuptools>=77.0.3,<81'
    # pip's cache would hand back a wheel linked to another checkout's Prolog. GCC 15 defaults to C23,
    # which Janus's source is not.
    SWIPL=$swipl CFLAGS="${CFLAGS:--O2} -std=gnu17" \
        pip_install --no-cache-dir --no-build-isolation --force-reinstall --no-deps 'janus-swi>=1.5.3'
}

pip_install() {
    .venv/bin/python -m pip install --quiet --disable-pip-version-check "$@"
}

# A stamp holds what a step was last done for, and is written only once the step has succeeded.
stamped() {
    [ -f ".venv/$1" ] && [ "$(cat ".venv/$1")" = "$2" ]
}

unset SWI_HOME_DIR
swipl=$(sh scripts/find-swipl.sh)
prolog="$swipl $("$swipl" --version)"
torch=${TORCH:-torch==2.13.0}
packages="$torch $(cat pyproject.toml scripts/setup.sh | cksum)"

# An environment holds absolute paths, so a checkout that was moved or copied needs a new one.
if ! stamped checkout "$PWD" || ! new_python .venv/bin/python; then
    make_venv
fi
if ! stamped janus.stamp "$prolog"; then
    rm -f .venv/janus.stamp
    build_janus
    echo "$prolog" >.venv/janus.stamp
fi
ln -sf "$swipl" .venv/bin/swipl
if ! stamped packages.stamp "$packages" || [ ! -x .venv/bin/pyneuro ]; then
    rm -f .venv/packages.stamp
    echo "Installing $torch, pyneuro and the development tools"
    pip_install --no-compile "$torch" --editable '.[dev]'
    # pip would compile on one core, the packages' own tests too. A few files are for other Pythons.
    .venv/bin/python -W ignore -m compileall -qq -j 0 -x 'site-packages/.*/tests/' .venv/lib || true
    echo "$packages" >.venv/packages.stamp
    echo "Ready: .venv/bin/pyneuro"
fi
