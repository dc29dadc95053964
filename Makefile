PYTHON ?= python3
BIN := .venv/bin
RUNTIME_READY := .venv/runtime-ready
READY := .venv/ready
CONSOLE_LINT := operator/console-lint
NODE_BIN := $(CONSOLE_LINT)/node_modules/.bin
NODE_READY := $(CONSOLE_LINT)/node_modules/ready
RUNNER_PYTHONS := .tools/python3.10 .tools/python3.13 .tools/python3.14
VERSION := $(shell sed -n 's/^version = "\(.*\)"/\1/p' pyproject.toml)
TAG ?= $(VERSION)
ENGINE ?= docker
WORKERS ?= 3

.PHONY: demo test lint chaos bench cluster-demo images generate lock

# The run ends with code 4, a warning that the chain accepts.
demo: $(RUNTIME_READY)
	@$(BIN)/batchline run examples/payroll/payroll.yaml || [ $$? = 4 ]

test: lint $(RUNNER_PYTHONS) .tools/postgresql .tools/mariadb .tools/chromium .tools/promtool .tools/ps
	$(BIN)/pytest --numprocesses=$(WORKERS) --dist=loadfile --no-loadscope-reorder -m "not exhaustive" $(PYTEST_ARGS)

lint: $(READY) $(NODE_READY)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(NODE_BIN)/eslint --config $(CONSOLE_LINT)/eslint.config.js --max-warnings 0 operator/batchline_operator/console/static
	$(NODE_BIN)/tsc --project $(CONSOLE_LINT)
	$(CONSOLE_LINT)/check-vendored

chaos: $(READY) $(RUNNER_PYTHONS) .tools/postgresql .tools/ps .tools/gitops .tools/chromium .tools/firefox
	$(BIN)/pytest -m exhaustive
	$(BIN)/pytest tests/chaos --capture=no $(PYTEST_ARGS)

bench: $(READY) .tools/chromium
	$(BIN)/python -m tests.bench $(BENCH_ARGS)

cluster-demo: $(READY)
	tests/cluster/setup/demo

images:
	$(if $(REGISTRY),,$(error Name your registry: make images REGISTRY=registry.example.com/team))
	$(ENGINE) build $(BUILD_FLAGS) -f operator/Dockerfile -t $(REGISTRY)/batchline-operator:$(TAG) .
	$(ENGINE) build $(BUILD_FLAGS) -f runner-image/Dockerfile -t $(REGISTRY)/batchline-runner:$(TAG) .
	$(ENGINE) push $(REGISTRY)/batchline-operator:$(TAG)
	$(ENGINE) push $(REGISTRY)/batchline-runner:$(TAG)
	@echo "Install with:"
	@echo "  helm upgrade --install batchline charts/batchline --namespace batchline --create-namespace --wait \\"
	@echo "    --set image.repository=$(REGISTRY)/batchline-operator --set-string image.tag=$(TAG) \\"
	@echo "    --set runner.image=$(REGISTRY)/batchline-runner:$(TAG)"

generate: $(READY)
	$(BIN)/python -m batchline_operator.api.crd crds charts/batchline/files
	$(BIN)/python -m batchline_operator.api.editors integrations/schemas

LOCK := $(BIN)/uv pip compile --quiet --universal --python-version 3.11 --generate-hashes --no-annotate \
	--custom-compile-command "make lock" pyproject.toml
lock: $(READY)
	$(LOCK) $(LOCK_FLAGS) -o requirements/runtime.txt
	$(LOCK) $(LOCK_FLAGS) --group dev --constraint requirements/runtime.txt -o requirements/dev.txt

PIP_INSTALL := $(BIN)/pip install --quiet --disable-pip-version-check
define CREATE_VENV
@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Batchline needs Python 3.11 or later: make PYTHON=python3.13")'
@$(PYTHON) -m venv .venv
endef

# Only what the command needs to run. pip fetches the build backend into a temporary environment.
$(RUNTIME_READY): requirements/runtime.txt pyproject.toml
	$(CREATE_VENV)
	@$(PIP_INSTALL) --require-hashes -r requirements/runtime.txt
	@$(PIP_INSTALL) --no-deps --editable .
	@touch $@

# The development requirements include the runtime ones.
$(READY): requirements/dev.txt pyproject.toml
	$(CREATE_VENV)
	$(PIP_INSTALL) --require-hashes -r requirements/dev.txt
	$(PIP_INSTALL) --no-deps --no-build-isolation --editable .
	touch $(RUNTIME_READY) $@

$(NODE_READY): $(CONSOLE_LINT)/package.json $(CONSOLE_LINT)/package-lock.json
	tests/install-node
	cd $(CONSOLE_LINT) && npm ci --include=dev
	touch $@

.tools/python%: | $(READY)
	tests/install-python $* $@

.tools/postgresql .tools/mariadb .tools/chromium .tools/firefox .tools/promtool .tools/ps .tools/gitops:
	tests/install-$(@F) $@
