PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt
NPM_INSTALL := npm install --ignore-scripts --no-package-lock --no-audit --no-fund
QUICK := tests/answers/search tests/knowledge/documents tests/knowledge/memory/test_remember.py \
	tests/store/records tests/surface/test_promises.py tests/test_table_owners.py

.PHONY: quick test hosts soak demo bench lint docs surface constraints node-tools

test: $(VENV)/.dev
	$(BIN)/python -m pytest -n 2

# Lint, and the tests of the core that start few processes. It takes about a minute.
quick: lint
	$(BIN)/python -m pytest -n 2 -q $(QUICK)

# Needs Node 20 or newer, 1.5 GB of disk, and Linux with `ip` and user namespaces.
hosts: $(VENV)/.dev
	$(NPM_INSTALL) --prefix tests/hosts
	$(BIN)/python -m pytest tests/hosts

demo: $(VENV)/.installed
	$(BIN)/python scripts/demo.py

# Needs Linux and micromamba. ARGS takes flags, such as --rows search write.
bench: $(VENV)/.installed
	$(if $(DATA),,$(error Give the folder of data sets: make bench DATA=FOLDER))
	$(BIN)/python benchmarks/side_by_side.py "$(DATA)" $(ARGS)

# Linux, as root or under `unshare -rm`. It takes over ten minutes.
soak: $(VENV)/.installed
	$(BIN)/python benchmarks/soak.py

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy --platform win32 --cache-dir .mypy_cache/win32
	$(BIN)/lint-imports

docs: $(VENV)/.installed
	$(BIN)/python scripts/generate_docs.py

# Adds to the snapshot of the public surface, and refuses to record a break.
surface: $(VENV)/.installed
	PYTHONPATH=tests $(BIN)/python -m surface

# Needs Node 20 or newer. Without these programs, the tests that run them are skipped.
node-tools:
	$(NPM_INSTALL) --prefix tests/node

# Needs uv. Existing pins are kept where they still fit.
constraints:
	uv pip compile --quiet --universal --no-header --no-annotate --python-version 3.11 \
		--all-extras pyproject.toml -o constraints.txt

$(VENV)/pyvenv.cfg:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml constraints.txt | $(VENV)/pyvenv.cfg
	$(INSTALL) -e .
	touch $@

$(VENV)/.dev: pyproject.toml constraints.txt | $(VENV)/pyvenv.cfg
	$(INSTALL) -e ".[dev]"
	touch $@ $(VENV)/.installed
