#!/bin/sh
# Run the tests with every dependency at the lowest version that pyproject.toml allows.
# The arguments go to pytest. The environment is kept in $OLDEST, or else in .venv/oldest.
set -eu
cd -P "$(dirname "$0")/.."

environment=${OLDEST:-$PWD/.venv/oldest}
python=$environment/bin/python
swipl=$(sh scripts/find-swipl.sh)
[ -x "$python" ] || "${PYTHON:-python3}" -m venv "$environment"
ln -sf "$swipl" "$environment/bin/swipl"

pip_install() {
    "$python" -m pip install --quiet --disable-pip-version-check --constraint "$environment/oldest.txt" "$@"
}

# What users install is pinned. The development tools are left to pip.
"$python" >"$environment/oldest.txt" <<'END'
import re
import tomllib

with open("pyproject.toml", "rb") as file:
    project = tomllib.load(file)["project"]
extras = [needs for name, needs in project["optional-dependencies"].items() if name not in ("dev", "bench")]
for requirement in sum(extras, project["dependencies"]):
    name, lowest = re.match(r"([\w-]+).*>=([\d.]+)", requirement).groups()
    print(f"{name}=={lowest}")
END

# Janus is built as in setup.sh, which gives the reasons.
pip_install 'setuptools>=77.0.3,<81'
SWIPL=$swipl CFLAGS="${CFLAGS:--O2} -std=gnu17" pip_install --no-cache-dir --no-build-isolation janus-swi
pip_install --requirement "$environment/oldest.txt" --editable '.[dev]'
PATH=$environment/bin:$PATH OMP_NUM_THREADS=1 "$python" -m pytest "$@"
