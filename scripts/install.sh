#!/bin/sh
# Install pyneuro and its Prolog into a Python virtual environment. Needs no root.
# This file may be used alone: it takes the other scripts from SOURCE.
set -eu

usage="Usage: sh install.sh ENV [SOURCE]

  ENV      a virtual environment, or a new or empty folder in which to make one
  SOURCE   a checkout of pyneuro, or a git URL, which may end in #BRANCH, #TAG or #COMMIT.
           The default is the checkout that holds this script.

Settings: EXTRAS (such as notebook,postgres), PYTHON, SWIPL and TORCH. See docs/install.md."

refuse() {
    printf '%s\n' "$@" >&2
    exit 2
}

# Sets $environment. A folder that holds anything else is left as it is.
choose_environment() {
    case $1 in
    /*) environment=$1 ;;
    *) environment=$PWD/$1 ;;
    esac
    if [ -e "$environment" ] && [ ! -f "$environment/pyvenv.cfg" ] && [ -n "$(ls -A "$environment")" ]; then
        refuse "$1 exists and is not a virtual environment. Name a new folder."
    fi
}

# Sets $checkout, from a folder or from a clone that lasts as long as this script.
choose_checkout() {
    if [ -d "$1" ]; then
        checkout=$(CDPATH='' cd -P -- "$1" && pwd)
    else
        command -v git >/dev/null || refuse "$1 is not a folder, and there is no git to clone it with."
        checkout=$(mktemp -d)
        trap 'rm -rf "$checkout"' EXIT
        trap 'exit 130' HUP INT TERM
        url=${1#git+} # pip's spelling
        git clone --quiet -- "${url%#*}" "$checkout" || refuse "$1 is neither a folder nor a git repository."
        case $url in
        *'#'*) git -C "$checkout" checkout --quiet "${url##*#}" -- || refuse "${url%#*} has no ${url##*#}." ;;
        esac
    fi
    [ -f "$checkout/scripts/environment.sh" ] ||
        refuse "$1 is not a checkout of pyneuro, or is older than this script." "" "$usage"
}

# pip would only warn of an unknown extra.
check_extras() {
    for extra in $(echo "${EXTRAS:-}" | tr , ' '); do
        sed -n '/^\[project.optional-dependencies\]/,/^$/p' "$checkout/pyproject.toml" | grep -q "^$extra = " ||
            refuse "EXTRAS names $extra, which is not an extra of pyneuro. docs/install.md lists them."
    done
}

main() {
    case $#:${1:-} in
    *:-h | *:--help) echo "$usage" && exit 0 ;;
    [12]:[!-]*) ;;
    *) refuse "$usage" ;;
    esac
    choose_environment "$1"
    choose_checkout "${2:-$(dirname "$0")/..}"
    check_extras
    . "$checkout/scripts/environment.sh"
    unset PYTHONPATH # pip would take the packages on it for installed

    [ -f "$environment/pyvenv.cfg" ] || make_venv
    environment=$(cd -P "$environment" && pwd)
    new_python "$environment/bin/python" || fail "$1 has no working Python 3.11 or later. Name a new folder."
    "$environment/bin/python" -m pip --version >/dev/null 2>&1 || "$environment/bin/python" -m ensurepip >/dev/null
    swipl=$(sh "$checkout/scripts/find-swipl.sh" "$environment")
    use_prolog "$swipl"

    torch=${TORCH:-$tested_torch}
    if [ -z "${TORCH:-}" ] && "$environment/bin/python" -m pip show --quiet torch 2>/dev/null; then
        torch=torch # the environment keeps the one that it has
    fi
    echo "Installing $torch and pyneuro"
    install_packages "$torch" "$checkout${EXTRAS:+[$EXTRAS]}"
    "$environment/bin/pyneuro" doctor
    echo "Ready. To put pyneuro on PATH: . '$environment/bin/activate'"
}

# Under `sh -s`, this script is the standard input, which no command may read.
main "$@" </dev/null
