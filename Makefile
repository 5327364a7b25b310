PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed
PEERS := benchmarks/peers/node_modules/.package-lock.json

.PHONY: run test lint bench chaos

run: $(INSTALLED)
	$(BIN)/turnkeep up $(ARGS)

# xdist would start with the files that have most tests, and leave the slowest files to run alone at the end.
test: $(INSTALLED)
	$(BIN)/pytest --numprocesses 3 --dist loadfile --no-loadscope-reorder $(ARGS)

bench: $(INSTALLED) $(PEERS)
	$(BIN)/python -m benchmarks $(ARGS)

chaos: $(INSTALLED)
	$(BIN)/python -m benchmarks.chaos $(ARGS)

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(BIN)/mypy
	luacheck --quiet core
	$(BIN)/mkdocs build --strict

$(PEERS): benchmarks/peers/package-lock.json
	npm ci --prefix benchmarks/peers --loglevel=error

$(INSTALLED): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Turnkeep needs Python 3.11 or later. Try: make PYTHON=python3.11")'
	$(PYTHON) -m venv --clear .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[test,lint]'
	touch $@
