PYTHON ?= python3
SPACE_BASE_PYTHON ?= python3.12
WORKERS ?= 2
BIN := .venv/bin
LOCK := requirements.lock
# uv installs the locked versions. Like pip, it then trusts the operating system's certificates, and compiles bytecode,
# without which importing torch and Gradio takes several times as long.
UV := UV_NATIVE_TLS=1 UV_COMPILE_BYTECODE=1 $(BIN)/uv
INSTALL := $(UV) pip install --python .venv --constraint $(LOCK) --editable

.PHONY: run test test-space lint lock

run: .venv/installed
	$(BIN)/clipjury serve

# Browser tests play video in real time, so they run alone, and one that fails is retried once.
test: .venv/installed-dev
	@[ -n "$$CHROMIUM" ] || command -v chromium || command -v chromium-browser || command -v google-chrome \
		|| $(BIN)/playwright install chromium || echo "No browser could be installed."
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses $(WORKERS) --dist loadfile --ignore tests/browser
	$(BIN)/pytest tests/browser || $(BIN)/pytest tests/browser --last-failed

# Install a deploy's requirements as ZeroGPU's builder does, then start its files on that Python.
test-space: .venv/installed-dev
	$(BIN)/clipjury deploy owner/name --dry-run .space/app --force
	$(UV) venv --quiet --allow-existing --python $(SPACE_BASE_PYTHON) .space/venv
	$(UV) pip install --quiet --upgrade --python .space/venv --requirement .space/app/requirements.txt \
		"torch<=2.13.0" "gradio[oauth,mcp]" "uvicorn>=0.14.0" "websockets>=10.4" "spaces>=0.51.3"
	SPACE_PYTHON="$(CURDIR)/.space/venv/bin/python" $(BIN)/pytest tests/hub/test_zerogpu.py

lint: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# Run after changing a dependency. LOCK_OPTIONS=--upgrade moves every package to its latest allowed release.
lock: | $(BIN)/uv
	$(UV) pip compile pyproject.toml --all-extras --universal --python-version 3.15 --no-annotate --quiet \
		--custom-compile-command "make lock" --output-file $(LOCK) $(LOCK_OPTIONS)

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 15) or sys.exit("ClipJury needs Python 3.15. Pass it as: make PYTHON=python3.15")'
	$(BIN)/python -c 'import sys; sys.exit(sys.version_info < (3, 15))' 2>/dev/null || $(PYTHON) -m venv --clear .venv
	$(BIN)/pip install --quiet --constraint $(LOCK) uv

.venv/installed: $(LOCK) requirements.txt pyproject.toml | $(BIN)/uv
	$(INSTALL) .
	touch $@

.venv/installed-dev: $(LOCK) requirements.txt pyproject.toml | $(BIN)/uv
	$(INSTALL) '.[dev]'
	touch $@ .venv/installed
