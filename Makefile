PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
SIMD := ntkcore/internal/simd
QEMU := $(shell command -v qemu-aarch64-static || command -v qemu-aarch64)
GO_SOURCES := go.mod go.sum $(shell find cabi ntkcore -type f ! -name '*_test.go')
RELEASE := .venv-release/bin/python
FOREIGN := bash tests/platforms/foreign.sh
# NumPy 1 cannot open the random generators that NumPy 2 pickled in some stored samples.
WITH_NUMPY_1 := not (format_1 or format-1-wide or format-2 or format-3)
# Windows takes NumPy 1, whose integers have 32 bits there. Newer versions of pyarrow refuse it.
NUMPY_1 := 'numpy<2' 'pyarrow<22'

.PHONY: demo test lint test-go test-python docs wheels bench peer generate
.PHONY: test-install test-reproducible test-platforms test-windows test-torch test-versions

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

wheels: .venv-release/.installed
	$(RELEASE) -m release.wheels dist
	$(RELEASE) -m release.inspection dist

test-install: wheels .venv/.installed
	bash tests/check_install.sh

# Build again in other folders, with empty caches.
test-reproducible: wheels
	rm -rf build/again
	GOCACHE=$(CURDIR)/build/again/go ZIG_GLOBAL_CACHE_DIR=$(CURDIR)/build/again/zig $(RELEASE) -m release.wheels build/again
	$(RELEASE) -m release.inspection build/again >build/again/libraries.txt
	$(RELEASE) -m release.inspection dist | diff - build/again/libraries.txt

test-platforms: wheels .venv/.installed
	rm -rf build/exchange
	$(BIN)/python tests/platforms/exchange.py write build/exchange
	$(FOREIGN) win-64 install test $(NUMPY_1)
	$(FOREIGN) win-64 python tests/platforms/exchange.py check build/exchange
	$(FOREIGN) win-64 python -m pytest -q -n 2 tests/kernels/test_gram.py tests/files tests/native
	$(FOREIGN) linux-aarch64 install chem networkx
	$(FOREIGN) linux-aarch64 python tests/platforms/exchange.py check build/exchange

test-windows: wheels
	$(FOREIGN) win-64 install test $(NUMPY_1)
	OPENBLAS_NUM_THREADS=1 $(FOREIGN) win-64 python -m pytest -q -n 2 --dist worksteal -k "$(WITH_NUMPY_1)"

# The oldest Python with the oldest dependencies that pyproject.toml allows, and the newest of all.
test-versions: wheels .venv/.installed
	bash tests/check_versions.sh 3.10 lowest-direct -k "$(WITH_NUMPY_1)"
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

.venv-release/.installed: release/requirements.txt
	test -x $(RELEASE) || $(PYTHON) -m venv .venv-release
	$(RELEASE) -m pip install -q -r $<
	touch $@

.venv/.installed: pyproject.toml setup.py release/library.py $(GO_SOURCES)
	@command -v go >/dev/null || { echo "fastntk needs Go 1.26 or later: get it from https://go.dev/dl/"; exit 1; }
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install -q -e '.[dev]'
	touch $@

.venv/bin/staticcheck: | .venv/.installed
	GOBIN=$(BIN) go install honnef.co/go/tools/cmd/staticcheck@v0.8.2
