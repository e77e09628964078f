PROGRAM := target/release/caseforge
VENV := .venv
PYTHON := $(VENV)/bin/python
DIST := dist
DIST_PROFILE := release
TRL_VENV := target/trl-venv

.PHONY: dataset release test test-rust test-python conformance lint generated bench bench-scale example-trl dist clean

dataset: release
	$(PROGRAM) build records --lock records/splits.lock --out out/dataset

release:
	cargo build --release --locked

test: test-rust test-python

test-rust: $(VENV)/tests.installed
	cargo test --locked

# Tests the program that `test-rust` built, or the one that CASEFORGE names.
test-python: $(VENV)/tests.installed
	$(PYTHON) -m pytest -ra tests/python --ignore tests/python/conformance

# Long runs of the release binary on the public data in ../shared/data.
conformance: release $(VENV)/tests.installed
	CI=true CASEFORGE=$(PROGRAM) $(PYTHON) -m pytest -s tests/python/conformance

lint: $(VENV)/tests.installed
	cargo fmt --check
	cargo clippy --locked --all-targets -- -D warnings
	$(PYTHON) -m ruff check .
	$(PYTHON) -m ruff format --check .
	$(PYTHON) -m mypy --strict $(shell find src -name '*.py')
	$(PYTHON) -m mypy --strict python/caseforge

# Rewrites schema/ and docs/commands.md from the code.
generated:
	UPDATE_GENERATED=1 cargo test --locked --test integration generated::

bench: release $(VENV)/benches.installed
	$(PYTHON) benches/verify.py $(PROGRAM)
	$(PYTHON) benches/rebuild.py $(PROGRAM)
	$(PYTHON) benches/linking.py $(PROGRAM)
	$(PYTHON) benches/suites.py $(PROGRAM)
	$(PYTHON) benches/languages.py $(PROGRAM)
	$(PYTHON) benches/splits.py $(PROGRAM)
	$(PYTHON) benches/score.py $(PROGRAM)
	$(PYTHON) benches/mutate.py $(PROGRAM)
	$(PYTHON) benches/scan.py $(PROGRAM)
	PYTHONPATH=python $(PYTHON) benches/scorer.py $(PROGRAM)

bench-scale: release $(VENV)/benches.installed
	$(PYTHON) benches/scale.py $(PROGRAM)
	$(PYTHON) benches/million.py $(PROGRAM)
	PYTHONPATH=python $(PYTHON) benches/scorer.py $(PROGRAM) --requests 100000

# One real GRPO step. PyTorch takes gigabytes, so this has its own environment and is not in CI.
example-trl: dataset $(TRL_VENV)/installed
	CASEFORGE=$(PROGRAM) PYTHONPATH=python $(TRL_VENV)/bin/python examples/trl_grpo.py out/dataset

# The crate and a wheel for this platform, in dist/.
dist: $(VENV)/tests.installed
	rm -f $(DIST)/caseforge-*
	$(PYTHON) -m maturin build --profile $(DIST_PROFILE) --locked --out $(DIST)
	cargo package --locked --allow-dirty --no-verify
	cp target/package/caseforge-*.crate $(DIST)/

clean:
	rm -rf target dist $(VENV) out/dataset out/report

$(PYTHON):
	python3 -m venv $(VENV)

$(VENV)/%.installed: %/requirements.txt | $(PYTHON)
	$(PYTHON) -m pip install --quiet -r $<
	touch $@

$(TRL_VENV)/installed: examples/requirements-trl.txt
	python3 -m venv $(TRL_VENV)
	$(TRL_VENV)/bin/python -m pip install --quiet -r $<
	touch $@
