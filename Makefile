PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt
NPM_INSTALL := npm install --ignore-scripts --no-package-lock --no-audit --no-fund
QUICK := tests/answers/search tests/knowledge/documents tests/knowledge/memory/test_remember.py \
	tests/store/records tests/surface/test_promises.py tests/test_table_owners.py

.PHONY: quick test hosts lowest soak demo bench lint docs surface constraints node-tools

test: $(VENV)/.dev
	$(BIN)/python -m pytest -n 2

# Lint, and the tests of the core that start few processes. It takes about a minute.
quick: lint
	$(BIN)/python -m pytest -n 2 -q $(QUICK)

# Needs Node 20 or newer, 1.5 GB of disk, and Linux with `ip` and user namespaces.
hosts: $(VENV)/.dev
	$(NPM_INSTALL) --prefix tests/hosts
	$(BIN)/python -m pytest tests/hosts

# Between them, these use every dependency.
LOWEST := tests/agents/transcripts tests/answers/why/test_why_code.py \
	tests/interfaces/cli/test_cli_frame.py tests/interfaces/http/test_monitoring.py \
	tests/interfaces/http/test_websocket.py tests/interfaces/mcp/test_mcp.py \
	tests/interfaces/viewer/test_pages.py tests/knowledge/code/test_symbols.py \
	tests/knowledge/collections/checks/test_schemas.py tests/knowledge/collections/test_patterns.py \
	tests/knowledge/collections/editing/test_editing.py tests/knowledge/documents \
	tests/store/index/test_sql.py tests/store/index/test_watch_limit.py \
	tests/store/records/test_redaction.py tests/store/records/test_sheets.py \
	tests/store/repo/test_discovery.py tests/store/vectors/test_nearest.py \
	tests/store/vectors/test_onnx.py tests/store/vectors/test_onnx_exports.py \
	tests/store/vectors/test_remote.py

# Needs uv and Python 3.11. Tests the lower bounds of pyproject.toml, and allows no skip.
lowest:
	uv venv --quiet --clear --python $(PYTHON) $(VENV)/lowest
	grep -E '^(hypothesis|networkx|playwright|pytest|pytest-xdist|xlsxwriter)==' constraints.txt | \
		uv pip install --quiet --python $(VENV)/lowest --resolution lowest-direct -r - \
		-e ".[faiss,pdf,xlsx,zstd]"
	CI=true $(VENV)/lowest/bin/python -m pytest -n 2 -q $(LOWEST)

demo: $(VENV)/.installed
	$(BIN)/python scripts/demo.py

# Needs Linux and micromamba. ARGS takes flags, such as --rows search write.
bench: $(VENV)/.installed
	$(if $(DATA),,$(error Give the folder of data sets: make bench DATA=FOLDER))
	$(if $(CLONES),,$(error Give the folder of repositories too: CLONES=FOLDER))
	$(BIN)/python benchmarks/side_by_side.py "$(DATA)" "$(CLONES)" $(ARGS)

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
