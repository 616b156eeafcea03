#!/bin/sh
# Make .venv: pyneuro, its development tools, and Janus built against one SWI-Prolog. Needs no root.
# Settings: PYTHON, SWIPL, TORCH (see docs/install.md).
set -eu
cd -P "$(dirname "$0")/.."
. scripts/environment.sh

environment=$PWD/.venv
swipl=$(sh scripts/find-swipl.sh)
torch=${TORCH:-$tested_torch}
packages="$torch $(cat pyproject.toml scripts/setup.sh | cksum)"

# An environment holds absolute paths, so a checkout that was moved or copied needs a new one.
if ! stamped checkout "$PWD" || ! new_python .venv/bin/python; then
    make_venv --clear
    echo "$PWD" >.venv/checkout
fi
use_prolog "$swipl"
if ! stamped packages.stamp "$packages" || [ ! -x .venv/bin/pyneuro ]; then
    rm -f .venv/packages.stamp
    echo "Installing $torch, pyneuro and the development tools"
    install_packages "$torch" --editable '.[dev]'
    echo "$packages" >.venv/packages.stamp
    echo "Ready: .venv/bin/pyneuro"
fi
