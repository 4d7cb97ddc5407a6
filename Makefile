PYTHON ?= python3
BIN := .venv/bin
# The package as it installs, for tools that cannot follow setuptools' package-dir.
STAGE := build/stage
# The newest Python that pyproject.toml admits.
NEWEST_PYTHON ?= python3.15
NEWEST := build/newest

.PHONY: quickstart install test test-slow test-newest lint constraints

quickstart: install
	$(BIN)/eigenflow run breast-cancer

install: .venv/installed

# Without bytecode, importing Prefect and MLflow takes almost three times as long.
.venv/installed: pyproject.toml constraints.txt
	test -x $(BIN)/uv || ($(PYTHON) -m venv .venv && $(BIN)/pip install --quiet uv)
	$(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode \
		--constraint constraints.txt --editable '.[dev]'
	$(BIN)/python -m compileall -q src flows tasks
	touch $@

test: install
	$(BIN)/pytest -m 'not slow' -n 2 --dist loadfile

test-slow: install
	$(BIN)/pytest -m slow -n 2 --dist loadfile

# The quick tests again, with no pins: what a plain install gets today.
test-newest: install
	$(BIN)/uv venv --quiet --clear --no-python-downloads --python $(NEWEST_PYTHON) $(NEWEST)
	$(BIN)/uv pip install --quiet --python $(NEWEST)/bin/python --compile-bytecode --editable '.[dev]'
	$(NEWEST)/bin/pytest -m 'not slow' -n 2 --dist loadfile

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	mkdir -p $(STAGE) && rm -rf $(STAGE)/eigenflow
	cp -Rp src/eigenflow $(STAGE)/ && cp -Rp flows tasks configs $(STAGE)/eigenflow/
	cd $(STAGE) && ../../$(BIN)/mypy --config-file ../../pyproject.toml --package eigenflow
	cd $(STAGE) && ../../$(BIN)/lint-imports ../../pyproject.toml

constraints:
	$(BIN)/uv pip freeze --python $(BIN)/python --exclude-editable | grep -Ev '^(pip|uv|setuptools)==' > constraints.txt
