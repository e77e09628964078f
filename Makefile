CASEFORGE := target/release/caseforge
VENV := .venv
PYTHON := $(VENV)/bin/python

.PHONY: dataset release test conformance lint generated bench bench-scale dist clean

dataset: release
	$(CASEFORGE) build records --lock records/splits.lock --out out/dataset

release:
	cargo build --release --locked

test: $(VENV)/tests.installed
	cargo test --locked
	$(PYTHON) -m pytest -ra tests/python --ignore tests/python/conformance

# Long runs of the release binary on the public data in ../shared/data.
conformance: release $(VENV)/tests.installed
	CI=true CASEFORGE=$(CASEFORGE) $(PYTHON) -m pytest -s tests/python/conformance

lint: $(VENV)/tests.installed
	cargo fmt --check
	cargo clippy --locked --all-targets -- -D warnings
	$(PYTHON) -m ruff check .
	$(PYTHON) -m ruff format --check .
	$(PYTHON) -m mypy --strict $(shell find src -name '*.py')

# Rewrites schema/ and docs/commands.md from the code.
generated:
	UPDATE_GENERATED=1 cargo test --locked --test integration generated::

bench: release $(VENV)/benches.installed
	$(PYTHON) benches/verify.py $(CASEFORGE)
	$(PYTHON) benches/splits.py $(CASEFORGE)
	$(PYTHON) benches/score.py $(CASEFORGE)

bench-scale: release $(PYTHON)
	$(PYTHON) benches/scale.py $(CASEFORGE)

# The crate and a wheel for this platform, in dist/.
dist: $(VENV)/tests.installed
	rm -rf dist
	$(PYTHON) -m maturin build --release --locked --out dist
	cargo package --locked --allow-dirty --no-verify
	cp target/package/caseforge-*.crate dist/

clean:
	rm -rf target dist $(VENV) out/dataset out/report

$(PYTHON):
	python3 -m venv $(VENV)

$(VENV)/%.installed: %/requirements.txt | $(PYTHON)
	$(PYTHON) -m pip install --quiet -r $<
	touch $@
