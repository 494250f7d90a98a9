PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
DATA ?= data
# PRETRAINED=1 adds PyTorch and transformers. The tests then download two models, and cannot skip.
EXTRA := $(if $(filter-out 0,$(PRETRAINED)),.venv/pretrained)

.PHONY: run test lint bench

run: .venv/installed $(EXTRA)
	$(BIN)/vizbow app $(ARGS)

test: .venv/installed-test $(EXTRA)
	@command -v chromium >/dev/null || $(BIN)/playwright install chromium
	$(if $(EXTRA),VIZBOW_TEST_PRETRAINED=1) $(BIN)/pytest -n 2 --dist loadgroup $(ARGS)

lint: .venv/installed-test
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

# Left to itself, OpenBLAS picks the best kernels for this processor, which the peers deserve.
bench: .venv/installed-bench
	env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE $(BIN)/python -m benchmarks $(DATA) $(ARGS)

.venv/installed: requirements.txt pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable .
	@touch $@

.venv/pretrained: .venv/installed
	$(BIN)/python -m pip install --quiet --editable '.[pretrained]'
	@touch $@

.venv/installed-%: .venv/installed
	$(BIN)/python -m pip install --quiet --group $*
	@touch $@
