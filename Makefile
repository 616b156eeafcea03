BIN := .venv/bin

.PHONY: setup test test-install test-oldest demo bench lint format

# The script returns at once when there is nothing to do.
setup:
	@sh scripts/setup.sh

test: setup
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest -n auto --maxprocesses 4 $(ARGS)

# Installs the last commit as a user would, twice. It downloads every dependency, and takes minutes.
test-install:
	sh scripts/test-install.sh

# The tests with each dependency at its lowest allowed version. The first run downloads several GB.
test-oldest: setup
	PYTHON=$(BIN)/python sh scripts/test-oldest.sh -n auto --maxprocesses 4 $(ARGS)

demo: setup
	@$(BIN)/python examples/demo.py

# For one part: make bench ARGS="--only NCI1/gin/64"
bench: setup
	@$(BIN)/python -c 'import lightgbm, matplotlib, neuralogic, problog' 2>/dev/null || $(BIN)/python -m pip install -q -e '.[bench]'
	@$(BIN)/python -m pip install -q --no-deps 'deepproblog>=2.1'  # only its examples need torchvision
	$(BIN)/python -m benchmarks.speed $(ARGS)

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

format: setup
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .
