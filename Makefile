PYTHON ?= python3
PORT ?= 8000
DATABASE ?= sqlite
HISTORIES ?= 250
BIN := .venv/bin
# Three workers keep two cores busy while tests wait on servers and timers.
PYTEST := $(BIN)/pytest -n 3 --dist worksteal
# These start the real server, and wait on real time.
LIVE := tests/live tests/deploy tests/browser
# Or each of the many processes that the tests start would compile the whole shop again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-live test-postgresql bench histories mutants install-trial lint format translations screenshots

demo: .venv/shop static/vendor
	@$(BIN)/holdfirst demo --port $(PORT)

# Each test is in one of the next three targets.
test: .venv/dev static/vendor
	$(PYTEST) -m "not postgresql" $(addprefix --ignore=,$(LIVE)) $(ARGS)

test-live: .venv/dev static/vendor
	$(PYTEST) -m "not postgresql" $(or $(ARGS),$(LIVE))

test-postgresql: .venv/dev static/vendor
	$(PYTEST) -m postgresql $(ARGS)

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	shellcheck -x deploy/install.sh deploy/holdfirst tests/deploy/*.sh

format: .venv/dev
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .

# Brings each file in rules/translations up to date. An empty file there becomes a new language.
translations: .venv/shop
	mkdir -p build
	$(BIN)/pybabel -q extract -F pyproject.toml --no-location --project Holdfirst -o build/messages.pot blueprints models rules services templates
	for file in rules/translations/*.po; do \
	  locale=$$(basename $$file .po | tr - _); \
	  test -s $$file || $(BIN)/pybabel -q init -i build/messages.pot -l $$locale -o $$file; \
	  $(BIN)/pybabel -q update -i build/messages.pot -l $$locale -o $$file --no-wrap --ignore-obsolete --ignore-pot-creation-date; \
	done

# Remakes docs/images from the demo. It needs Chromium.
screenshots: .venv/dev static/vendor
	$(BIN)/python -m tools.screenshots

.venv/shop: requirements.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -r requirements.txt
	printf '#!/bin/sh\nexec "%s" "%s" "$$@"\n' "$(CURDIR)/$(BIN)/python" "$(CURDIR)/launcher.py" > $(BIN)/holdfirst
	chmod +x $(BIN)/holdfirst
	touch $@

.venv/dev: .venv/shop requirements-dev.txt
	$(BIN)/pip install --quiet -r requirements-dev.txt
	touch $@

static/vendor: package-lock.json $(wildcard static/*.mjs)
	npm ci --ignore-scripts=false --include=dev

# 10,000 random histories: 250 for each of two state machines and twenty seeds.
histories: .venv/dev
	HISTORIES=$(HISTORIES) SEEDS=20 $(BIN)/pytest -n 2 -rP --show-capture=stdout tests/histories -k "any_history and $(DATABASE)"

# Changes the rules for money, balances and renewals, one piece at a time, and lists the changes that
# no test notices. ARGS="'rules.tax.*'" chooses some.
mutants: .venv/dev static/vendor
	$(BIN)/pip install --quiet mutmut==3.10.0
	$(BIN)/mutmut run $(ARGS)
	$(BIN)/mutmut results | sed '/not checked/d'

# Installs and upgrades in a fresh Debian root. It needs root, debootstrap and systemd-container.
install-trial:
	tests/deploy/fresh_root.sh $(ARGS)

bench: .venv/dev static/vendor
	$(BIN)/python -m bench $(ARGS)
