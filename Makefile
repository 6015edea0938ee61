PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
SIMD := ntkcore/internal/simd
QEMU := $(shell command -v qemu-aarch64-static || command -v qemu-aarch64)
GO_SOURCES := go.mod go.sum $(shell find cabi ntkcore -type f ! -name '*_test.go')

.PHONY: demo test lint test-go test-python test-install test-torch test-versions docs wheel bench peer generate

demo: .venv/.installed
	$(BIN)/python examples/quickstart.py

test: lint test-go test-python

lint: .venv/.installed .venv/bin/staticcheck
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	@files=$$(gofmt -l cabi ntkcore examples tests); test -z "$$files" || { echo "gofmt: $$files"; exit 1; }
	go vet ./... && $(BIN)/staticcheck ./...
	CGO_ENABLED=0 GOARCH=arm64 go vet ./ntkcore/...
	cd $(SIMD)/_gen && go vet . && $(BIN)/staticcheck .
	@fresh=$$(mktemp -d) && (cd $(SIMD)/_gen && go run . $$fresh) && \
	for file in $$fresh/*; do \
		cmp $$file $(SIMD)/$${file##*/} || { echo "Stale assembly: run make generate"; exit 1; }; \
	done; rm -r $$fresh

test-go:
	go test ./...
	go test -race ./ntkcore/...
ifneq ($(QEMU),)
	GOARCH=arm64 go test -timeout 30m -exec $(QEMU) ./ntkcore/...
else
	@echo "No qemu-aarch64 (Debian: qemu-user-static): neon is tested only on arm64."
endif

test-python: .venv/.installed
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -q -n 2 --dist worksteal

docs: .venv/.installed
	MPLBACKEND=Agg $(BIN)/sphinx-build -q -W --keep-going docs build/html
	@echo "Open build/html/index.html"

# auditwheel tags the wheel for the oldest glibc that it can run on.
wheel: .venv/.installed
	rm -rf dist
	$(BIN)/python -m build --quiet
ifeq ($(shell uname),Linux)
	PATH="$(BIN):$$PATH" auditwheel repair --wheel-dir dist dist/*-linux_*.whl
	rm dist/*-linux_*.whl
endif

test-install: wheel
	bash tests/check_install.sh

# The oldest Python with the oldest dependencies that pyproject.toml allows, and the newest of all.
# NumPy 1 cannot open the random generators that NumPy 2 pickled in some stored samples.
test-versions: wheel
	bash tests/check_versions.sh 3.10 lowest-direct -k "not (format_1 or format-1-wide or format-2)"
	bash tests/check_versions.sh 3.14 highest

# PyPI's PyTorch for Linux brings gigabytes of CUDA, so this takes conda-forge's build for CPUs.
test-torch:
	test -e .venv-torch/bin/pip || micromamba create -y -q -p $(CURDIR)/.venv-torch -c conda-forge python=3.12 pytorch-cpu pip
	.venv-torch/bin/pip install -q . pytest
	.venv-torch/bin/pytest -q tests/torch

# make bench lists the suites. make bench SUITES="kernel fitting" runs some, and SUITES=--all every one.
bench: .venv/.installed $(if $(filter networks images layers --all,$(SUITES)),peer)
	$(if $(SUITES),$(BIN)/pip install -q -r benchmarks/requirements.txt)
	$(BIN)/python -m benchmarks $(if $(SUITES),$(SUITES) --docs)

# neural-tangents needs an old JAX, and so an environment of its own, on Python 3.9 to 3.11.
peer:
	-test -e .venv-peer/.installed || { $(PYTHON) -m venv .venv-peer && \
	.venv-peer/bin/pip install -q -r benchmarks/peer-requirements.txt && touch .venv-peer/.installed; }

generate:
	cd $(SIMD)/_gen && go run . ..

.venv/.installed: pyproject.toml setup.py $(GO_SOURCES)
	@command -v go >/dev/null || { echo "fastntk needs Go 1.26 or later: get it from https://go.dev/dl/"; exit 1; }
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install -q -e '.[dev]'
	touch $@

.venv/bin/staticcheck: | .venv/.installed
	GOBIN=$(BIN) go install honnef.co/go/tools/cmd/staticcheck@v0.8.2
