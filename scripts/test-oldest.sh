#!/bin/sh
# Run the tests with every dependency at the lowest version that pyproject.toml allows.
# The arguments go to pytest. The environment is kept in $OLDEST, or else in .venv/oldest.
set -eu
cd -P "$(dirname "$0")/.."
. scripts/environment.sh

environment=${OLDEST:-$PWD/.venv/oldest}
oldest=$environment/oldest.txt
swipl=$(sh scripts/find-swipl.sh)
[ -x "$environment/bin/python" ] || make_venv

# What users install is pinned. The development tools are left to pip.
"$environment/bin/python" >"$oldest" <<'END'
import re
import tomllib

with open("pyproject.toml", "rb") as file:
    project = tomllib.load(file)["project"]
extras = [needs for name, needs in project["optional-dependencies"].items() if name not in ("dev", "bench")]
for requirement in sum(extras, project["dependencies"]):
    name, lowest = re.match(r"([\w-]+).*>=([\d.]+)", requirement).groups()
    print(f"{name}=={lowest}")
END

use_prolog "$swipl" --constraint "$oldest"
pip_install --requirement "$oldest" --editable '.[dev]'
PATH=$environment/bin:$PATH OMP_NUM_THREADS=1 "$environment/bin/python" -m pytest "$@"
