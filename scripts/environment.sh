# Functions that make a Python environment with SWI-Prolog and Janus in it.
# A script that reads this file sets $environment, an absolute path, before it calls them.

tested_torch=torch==2.13.0
# swipl would take its home from this variable, even when that is another version's.
unset SWI_HOME_DIR

fail() {
    printf '%s\n' "$@" >&2
    exit 1
}

# Runs a program, and succeeds if it is Python 3.11 or later.
new_python() {
    "$1" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null
}

pip_install() {
    "$environment/bin/python" -m pip install --quiet --disable-pip-version-check "$@"
}

# A stamp holds what a step was last done for, and is written only once the step has succeeded.
stamped() {
    [ -f "$environment/$1" ] && [ "$(cat "$environment/$1")" = "$2" ]
}

# The arguments go to Python's venv module.
make_venv() {
    python=
    for candidate in "${PYTHON:-python3}" python3.13 python3.12 python3.11; do
        if new_python "$candidate"; then
            python=$candidate
            break
        fi
        [ -z "${PYTHON:-}" ] || fail "PYTHON=$PYTHON is not Python 3.11 or later."
    done
    [ -n "$python" ] || fail "pyneuro needs Python 3.11 or later. Install it, or set PYTHON to its path."
    # The interpreter itself, since PATH may lead into an environment that is about to be cleared.
    python=$("$python" -c 'import sys; print(sys._base_executable)')
    echo "Making $environment with $python"
    "$python" -m venv "$@" "$environment" ||
        fail "Python's venv module does not work. On Debian or Ubuntu: sudo apt install python3-venv"
}

# Builds Janus against the Prolog in $1. Further arguments go to pip.
build_janus() {
    swipl=$1
    shift
    compiler=${CC:-$("$environment/bin/python" -c 'import sysconfig; print(sysconfig.get_config_var("CC"))')}
    command -v "${compiler%% *}" >/dev/null ||
        fail "Janus is built from source and needs a C compiler. On Debian or Ubuntu: sudo apt install gcc"
    headers=$("$environment/bin/python" -c 'import sysconfig; print(sysconfig.get_path("include"))')
    [ -f "$headers/Python.h" ] ||
        fail "Janus needs Python's headers. On Debian or Ubuntu: sudo apt install python3-dev"
    echo "Building Janus against $swipl"
    # Later setuptools will refuse janus-swi's metadata. Constraints do not reach an isolated build under
    # every pip, so the build runs in the environment.
    pip_install 'setuptools>=77.0.3,<81'
    # pip's cache would hand back a wheel linked to another environment's Prolog. GCC 15 defaults to C23,
    # which Janus's source is not.
    SWIPL=$swipl CFLAGS="${CFLAGS:--O2} -std=gnu17" \
        pip_install --no-cache-dir --no-build-isolation --force-reinstall --no-deps "$@" 'janus-swi>=1.5.3'
}

# Makes the Prolog in $1 the environment's own: bin/swipl leads to it, and Janus is built against it.
# Further arguments go to pip.
use_prolog() {
    prolog="$1 $("$1" --version)"
    if ! stamped janus.stamp "$prolog"; then
        rm -f "$environment/janus.stamp"
        build_janus "$@"
        echo "$prolog" >"$environment/janus.stamp"
    fi
    ln -sf "$1" "$environment/bin/swipl"
}

# As pip_install. pip would compile on one core, the packages' own tests too.
install_packages() {
    pip_install --no-compile "$@"
    # A few files are for other Pythons, and do not compile.
    "$environment/bin/python" -W ignore -m compileall -qq -j 0 -x 'site-packages/.*/tests/' "$environment/lib" || true
}
