PYTHON ?= python3
BIN := .venv/bin
# As a variable, the constraints also hold for the tools that build the package.
INSTALL := PIP_CONSTRAINT=constraints.txt $(BIN)/pip install --quiet
# The tests start poolfit hundreds of times. Under PYTHONDONTWRITEBYTECODE each start would compile it.
COMPILE := $(BIN)/python -m compileall -q operator

.PHONY: setup test test-browser screenshot differential surface karpenter karpenter-savings delete-rules bench bench-karpenter bench-settle bench-check bench-fix bench-min-values bench-plan bench-tree lint format demo manifests docs catalog image test-long

setup: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(INSTALL) --editable '.[dev]'
	touch $@

# A third process uses the time in which the end-to-end tests wait.
test: setup
	$(BIN)/python -m devtools.binaries
	$(COMPILE)
	$(BIN)/pytest --numprocesses 3 --dist loadfile $(ARGS)

# A watch that goes silent, and a longer storm.
test-long: setup
	$(BIN)/pytest tests/e2e/test_faults.py --long --timeout 900 -k 'silent or storm'

# These two need Chromium on the PATH, or in the variable CHROMIUM. The first also needs Firefox, or FIREFOX.
test-browser: .venv/browser
	$(COMPILE)
	$(BIN)/pytest --numprocesses 2 --dist loadfile tests/browser

screenshot: .venv/browser
	$(BIN)/python -m tests.browser.screenshot docs/report.png

.venv/browser: .venv/installed
	$(INSTALL) --editable '.[browser]'
	touch $@

# Random pods against each of two real control planes: 10,000 for their size, and 2,000 for their place.
differential: setup
	set -e; for version in 1.34.3 1.33.4; do \
	  $(BIN)/pytest tests/e2e/test_differential.py --kubernetes $$version --random-pods 10000 --timeout 0 -s; \
	  $(BIN)/pytest tests/e2e/test_scheduler.py tests/e2e/test_plan.py tests/e2e/test_left_to_choose.py tests/e2e/test_drill.py --kubernetes $$version --random-pods 2000 --timeout 0 -s; \
	done

# Each rule of the simulator in turn. Some test must fail without it.
delete-rules: setup
	$(BIN)/python -m tests.rules.deleting $(ARGS)

surface: setup
	$(BIN)/python -m tests.released.surface > tests/released/surface.txt

# About a quarter of an hour and 20 GB. ARGS="--skip large" takes half of that.
bench: setup
	$(BIN)/python -m tests.benchmarks.scale $(ARGS)

bench-min-values: setup
	$(BIN)/python -m tests.benchmarks.min_values

bench-fix: setup
	$(BIN)/python -m tests.benchmarks.fix

bench-check: setup
	$(BIN)/python -m tests.benchmarks.check

bench-plan: setup
	$(BIN)/python -m tests.benchmarks.plan

bench-tree: setup
	$(BIN)/python -m tests.benchmarks.tree

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: setup
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

demo: setup
	@$(BIN)/python -m devtools.demo $(if $(KEEP),--keep)

manifests: setup
	$(BIN)/python -m devtools.generate_manifests

# The parts of the manual that follow from the code.
docs: setup
	$(BIN)/python -m devtools.reference

# Needs buildah, and debootstrap and root where the base image cannot be pulled.
image: setup
	$(BIN)/python -m devtools.image

# The prices come last, because they are estimated for the types of the catalog. Both need Go.
catalog: setup
	$(BIN)/python -m devtools.karpenter
	$(BIN)/python -m devtools.generate_prices

# Compares with Karpenter itself. After a change of its version, it also records its answers.
karpenter: catalog
	$(BIN)/python -m tests.karpenter.record
	$(BIN)/pytest --quiet tests/karpenter/program_checks.py
	$(BIN)/python -m tests.karpenter.compare $(ARGS)

bench-settle: catalog
	$(BIN)/python -m tests.benchmarks.settle $(ARGS)

karpenter-savings: catalog
	$(BIN)/python -m tests.karpenter.savings $(ARGS)

bench-karpenter: catalog
	$(BIN)/python -m tests.benchmarks.karpenter
