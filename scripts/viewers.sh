#!/bin/sh
# Installs what the tests of the displays need and the machine lacks, from Debian's packages (as root):
# Chromium, which opens the HTML pages, and Graphviz, which draws the DOT files.
set -eu

missing=
command -v chromium >/dev/null || missing=chromium
command -v dot >/dev/null || missing="$missing graphviz"
[ -n "$missing" ] || exit 0
if [ "$(id -u)" != 0 ]; then
    echo "Install them first. On Debian: sudo apt install $missing" >&2
    exit 1
fi
apt-get update -qq
# shellcheck disable=SC2086
DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends $missing >/dev/null
