#!/bin/sh
# Install the last commit as docs/install.md says, from a wheel and from git, each into a new environment
# outside the checkout, and run the main job there. Settings: SWIPL (required), PYTHON, TORCH.
set -eu
cd -P "$(dirname "$0")/.."

swipl=$SWIPL
python=$("${PYTHON:-python3}" -c 'import sys; print(sys._base_executable)')
unset SWIPL PYTHONPATH VIRTUAL_ENV
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
git clone --quiet . "$scratch/clone"
cp -r "$scratch/clone/examples/trains" "$scratch/job"
cd "$scratch/job"

pip() {
    "$environment/bin/python" -m pip --quiet --disable-pip-version-check "$@"
}

new_environment() {
    echo "== Installing from $1"
    environment="$scratch/from $1 é"
    "$python" -m venv "$environment"
    pip install "${TORCH:-torch==2.13.0}" 'setuptools>=77.0.3,<81'
    SWIPL=$swipl CFLAGS='-O2 -std=gnu17' pip install --no-cache-dir --no-build-isolation janus-swi
}

main_job() {
    pyneuro=$environment/bin/pyneuro
    "$pyneuro" doctor
    "$pyneuro" train trains.pl data.pl --out w.safetensors --no-progress --json | grep '"accuracy": 1.0'
    set -- trains.pl data.pl --weights w.safetensors
    "$pyneuro" query "$@" -q 'eastbound(t1)' | grep '= 0.00'
    "$pyneuro" explain "$@" -q 'eastbound(t1)' --html why.html | grep -c 'car(t1'
    grep -q '<details' why.html
    echo 'score(eastbound(t1), Score).' | "$pyneuro" repl "$@" | grep 'Score = 0.00'
    rm -r w.safetensors why.html "$environment"
}

new_environment git
pip install "git+file://$scratch/clone"
pip wheel --no-deps --wheel-dir "$scratch/dist" "$scratch/clone"
rm -rf "$scratch/clone"
main_job

new_environment wheel
pip install "$scratch"/dist/*.whl
main_job
echo "Both installations work."
