#!/bin/sh
# Print the path of an SWI-Prolog that Janus can be built against, installing one if need be.
# It goes into .swipl/ of the virtual environment in $1, an absolute path, or else of this checkout.
set -eu

checkout=$(cd -P "$(dirname "$0")/.." && pwd)
environment=${1:-$checkout/.venv}
own=${1:-$checkout}/.swipl
oldest=90112
package=swi-prolog=9.2.9
asked=${SWIPL:-}
# swipl takes its home from either variable, even when that is another version's.
unset SWIPL SWI_HOME_DIR

variable() {
    printf '%s\n' "$dump" | sed -n "s/^$1=\"\(.*\)\";\$/\1/p"
}

# Print the executable's path and stop, or else say why it will not do and return.
offer() {
    dump=$("$1" --dump-runtime-variables 2>/dev/null </dev/null) || dump=
    version=$(variable PLVERSION)
    if [ -z "$version" ]; then
        echo "$1 is not a working SWI-Prolog." >&2
    elif [ "$version" -lt "$oldest" ]; then
        echo "$1 is too old: $((version / 10000)).$((version / 100 % 100)).$((version % 100))." >&2
    elif [ "$(variable PLSHARED)" != yes ] || [ ! -f "$(variable PLBASE)/include/SWI-Prolog.h" ]; then
        echo "$1 lacks the shared library or the C headers that Janus is built with." >&2
    else
        realpath "$1"
        exit 0
    fi
}

# The Prolog of another checkout or environment is deleted with it.
foreign() {
    case $(realpath "$1") in
    "$own"/*) return 1 ;;
    */.swipl/*) return 0 ;;
    *) return 1 ;;
    esac
}

give_up() {
    cat >&2 <<END
pyneuro needs SWI-Prolog 9.1.12 or later. Do one of these, then try again:
  - install micromamba, mamba or conda, with which set-up fetches its own (Linux on x86-64)
  - Debian 13 or later: sudo apt install swi-prolog-nox
  - macOS: brew install swi-prolog
  - build it from source, and name it: export SWIPL=/path/to/swipl
END
    exit 1
}

if [ -n "$asked" ]; then
    offer "$(command -v "$asked" || echo "$asked")"
    echo "It was named by SWIPL: unset that to let set-up choose." >&2
    give_up
fi

# The last choice stands, so that a change of PATH does not rebuild Janus.
if [ -x "$environment/bin/swipl" ] && ! foreign "$environment/bin/swipl"; then
    offer "$environment/bin/swipl"
fi

IFS=:
for folder in $PATH; do
    if [ -x "$folder/swipl" ] && ! foreign "$folder/swipl"; then
        offer "$folder/swipl"
    fi
done
unset IFS

# A conda prefix holds absolute paths: the mark shows that it was completed, and in this place.
if [ -f "$own/prefix" ] && [ "$(cat "$own/prefix")" = "$own" ]; then
    offer "$own/bin/swipl"
fi

# Shell set-ups often make these tools functions, and leave only a variable for scripts.
for tool in micromamba mamba conda "${MAMBA_EXE:-}" "${CONDA_EXE:-}"; do
    command -v "$tool" >/dev/null || continue
    echo "Installing $package into $own with $tool" >&2
    rm -rf "$own"
    if "$tool" create --yes --quiet --prefix "$own" --override-channels --channel conda-forge "$package" >&2; then
        echo "$own" >"$own/prefix"
        offer "$own/bin/swipl"
    fi
done
give_up
