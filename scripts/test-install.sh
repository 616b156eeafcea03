#!/bin/sh
# Install the last commit with scripts/install.sh, from a checkout and from a git URL, each into a new
# environment. Delete the source, and run the main job. Settings: those of install.sh.
set -eu
cd -P "$(dirname "$0")/.."

unset PYTHONPATH VIRTUAL_ENV
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
git clone --quiet . "$scratch/clone"
cp -r "$scratch/clone/examples/trains" "$scratch/job"
cd "$scratch/job"

main_job() {
    environment=$1
    pyneuro=$environment/bin/pyneuro
    "$pyneuro" train trains.pl data.pl --out w.safetensors --no-progress --json | grep '"accuracy": 1.0'
    set -- trains.pl data.pl --weights w.safetensors
    "$pyneuro" query "$@" -q 'eastbound(t1)' | grep '= 0.00'
    "$pyneuro" explain "$@" -q 'eastbound(t1)' --html why.html | grep -c 'car(t1'
    grep -q '<details' why.html
    echo 'score(eastbound(t1), Score).' | "$pyneuro" repl "$@" | grep 'Score = 0.00'
    rm -r w.safetensors why.html "$environment"
}

echo "== Installing from a checkout"
EXTRAS=xlsx sh "$scratch/clone/scripts/install.sh" "../from a checkout é"
"../from a checkout é/bin/python" -c 'import openpyxl'

echo "== Installing from a git URL, with the script alone"
sh -s "$scratch/from-git" "git+file://$scratch/clone" <"$scratch/clone/scripts/install.sh"

rm -rf "$scratch/clone"
main_job "$scratch/from a checkout é"
main_job "$scratch/from-git"
echo "Both installations work."
