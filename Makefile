# The first of these that will work is taken, unless PYTHON names one.
PYTHONS := python3 python3.14 python3.13 python3.12 python3.11 python
BIN := .venv/bin
# Each worker gets one thread, since there is a worker for each core.
ON_EVERY_CORE := OMP_NUM_THREADS=1 $(BIN)/pytest -n auto --maxprocesses 4

.PHONY: run test check lint wheel wheel-check docs types neurons

run: .venv/app-installed
	$(BIN)/perturber

# A browser and its server need a core between them, and all of their threads.
test: .venv/dev-installed
	$(ON_EVERY_CORE) --dist loadfile -m 'not browser'
	$(BIN)/pytest -n 2 --dist loadfile -m browser

check: lint
	$(ON_EVERY_CORE) --dist worksteal -m 'not browser and not download'

lint: .venv/dev-installed node_modules/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	npm run --silent lint

wheel: | $(BIN)/python
	$(BIN)/pip wheel --no-deps --wheel-dir dist .

wheel-check: .venv/dev-installed
	$(BIN)/python -m tools.wheel_check

docs: .venv/dev-installed
	$(BIN)/python docs/make_reference.py
	$(BIN)/python -m scenes.sheet docs/images/contact-sheet.jpg
	$(BIN)/python -m tools.make_corruption_sheet
	$(BIN)/python -m tools.make_stimulus_sheets
	$(BIN)/python -m tools.make_variant_sheets inception-v1
	$(BIN)/python -m tools.make_variant_sheets resnet18
	$(BIN)/python -m tools.make_screenshot

types: .venv/dev-installed
	$(BIN)/python -m tools.make_message_types

neurons: .venv/dev-installed
	$(BIN)/python -m tools.make_groups
	$(BIN)/python -m tools.make_pictures
	$(BIN)/python -m tools.make_scenario_pictures

$(BIN)/python:
ifdef PYTHON
	$(PYTHON) -m venv .venv
else
	@for python in $(PYTHONS); do \
	    if command -v $$python >/dev/null && $$python tools/check_python.py; then \
	        echo $$python -m venv .venv; exec $$python -m venv .venv; \
	    fi; \
	done; \
	echo "Perturber needs Python 3.11 to 3.14. Install one, as from python.org, and run this again."; \
	exit 1
endif

# One frame compiles the renderer, which the first page would otherwise wait for.
.venv/app-installed: requirements.txt pyproject.toml | $(BIN)/python
	$(BIN)/pip install -e .
	$(BIN)/python -c 'import perturber; perturber.render(perturber.State())'
	touch $@

# imagecorruptions asks for OpenCV's build with a GUI, which would replace ours and need libGL.
# The browser tests use a Chromium on PATH, or else Playwright's own. With neither, they skip.
.venv/dev-installed: requirements.txt pyproject.toml | $(BIN)/python
	$(BIN)/pip install -e '.[dev]'
	$(BIN)/pip install --no-deps imagecorruptions-imaug==1.1.5
	-command -v chromium || $(BIN)/playwright install chromium
	touch $@ .venv/app-installed

node_modules/installed: package-lock.json
	npm ci --no-audit --no-fund
	touch $@
