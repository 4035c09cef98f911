PYTHON ?= python3
SCRIPTS := $(if $(filter Windows_NT,$(OS)),Scripts,bin)
BIN := .venv/$(SCRIPTS)
INSTALLED := .venv/installed
# A second environment holds the built wheel and torch, so that `make test` needs neither.
WHEEL_BIN := .venv-wheel/$(SCRIPTS)
PYTEST := -m pytest --numprocesses=auto --maxprocesses=4 --dist=loadfile --quiet
DEAP := 1.4.4
OLDEST_NUMBA = $(shell sed -n 's/.*"numba>=\([0-9.]*\).*/\1/p' pyproject.toml)
CONTRACTS := tests/test_sb3.py tests/wrappers tests/multi_agent tests/envs/test_vector.py tests/envs/test_contracts.py

.PHONY: help demo test check format bench test-bounds test-portable test-oldest test-wheel test-libraries

help: ## List these commands
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  make %-15s %s\n", $$1, $$2 }' Makefile

$(INSTALLED): pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@

demo: $(INSTALLED) ## Train both papers' controllers under runs/, and draw their robustness
	@$(BIN)/python examples/demo.py

test: $(INSTALLED) ## Run the tests
	$(BIN)/python $(PYTEST)

check: $(INSTALLED) ## Check style, types and the direction of imports
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: $(INSTALLED) ## Fix what the style check can fix
	$(BIN)/ruff check --fix --quiet .
	$(BIN)/ruff format .

bench: $(INSTALLED) ## Time the speed targets beside their yardsticks, with the peers on PyPI
	$(BIN)/python -m pip install --quiet deap==$(DEAP) minigrid mpe2
	$(BIN)/python -m pip download --quiet --no-deps --no-binary deap --dest .venv deap==$(DEAP)
	DEAP_SOURCE=.venv/deap-$(DEAP).tar.gz $(BIN)/python -m benchmarks

test-bounds: $(INSTALLED) ## Run the kernels' tests with numba's bounds checks on
	NUMBA_BOUNDSCHECK=1 $(BIN)/python $(PYTEST) tests/geometry tests/sim tests/tasks tests/envs tests/wrappers tests/multi_agent \
		tests/faults tests/robustness/test_shortest.py tests/trainers/test_gp.py tests/trainers/test_gnp.py tests/trainers/test_neural.py

test-portable: $(INSTALLED) ## Check that a processor with no wide vectors gives the same results, to the bit
	NUMBA_CPU_NAME=generic $(BIN)/python $(PYTEST) tests/native/test_vectors.py
	$(BIN)/python -m tests.envs.fingerprints > .venv/wide.txt
	NUMBA_CPU_NAME=generic $(BIN)/python -m tests.envs.fingerprints > .venv/narrow.txt
	diff .venv/wide.txt .venv/narrow.txt

test-oldest: $(INSTALLED) ## Run the vector and golden tests on the oldest numba that is allowed
	$(BIN)/python -m pip install --quiet --upgrade --target .venv/oldest numba==$(OLDEST_NUMBA)
	PYTHONPATH=.venv/oldest $(BIN)/python $(PYTEST) tests/native/test_vectors.py tests/envs/test_golden.py

test-wheel: ## Build the wheel, install it afresh, and run the main job outside the checkout
	$(PYTHON) -m venv --clear .venv-wheel
	$(WHEEL_BIN)/python -m pip wheel --quiet --no-deps --wheel-dir .venv-wheel .
	$(WHEEL_BIN)/python -m pip install --quiet .venv-wheel/*.whl
	cd .venv-wheel && $(SCRIPTS)/robust-nav train gp --generations 2 --out gp \
		&& $(SCRIPTS)/robust-nav train gnp --generations 2 --out gnp \
		&& $(SCRIPTS)/robust-nav evaluate gp gp-robust --episodes 20 --out report

test-libraries: test-wheel ## Test with Stable-Baselines3, on the latest Gymnasium and on 1.2.2
	$(WHEEL_BIN)/python -m pip install --quiet torch==2.13.0 stable-baselines3 pytest pytest-xdist hypothesis pygame-ce
	$(WHEEL_BIN)/python -c "import stable_baselines3"
	$(WHEEL_BIN)/python $(PYTEST) tests/test_sb3.py tests/test_sb3_policies.py tests/trainers/test_ppo.py \
		tests/trainers/test_neural_runs.py tests/trainers/test_stored.py
	$(WHEEL_BIN)/python -m pip install --quiet gymnasium==1.2.2
	$(WHEEL_BIN)/python $(PYTEST) $(CONTRACTS)
