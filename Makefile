# Each target sets up what it needs in .venv. It takes only Python 3.11+ and a C compiler.
PYTHON ?= python3
VENV ?= .venv
RUN := $(abspath $(VENV))/bin/python
export PYTHONPATH := $(CURDIR)

.PHONY: build debug demo test test-slow test-oldest test-migration test-outside test-torch
.PHONY: lint reference docs bench bench-gpu bench-programs sanitize cross dist clean

# A machine with a GPU may be offline, so these two use PYTHON itself if it has what they need.
ifneq ($(filter test-torch bench-gpu,$(MAKECMDGOALS)),)
NEEDED := Cython, ml_dtypes, networkx, pandas, setuptools, torch, triton, xdist
EQUIPPED := $(shell $(PYTHON) -c "import sys, $(NEEDED); print(sys.executable)" 2>/dev/null)
endif
ifdef EQUIPPED
RUN := $(EQUIPPED)
$(VENV)/.has-%: ;
else
$(VENV)/.has-%: pyproject.toml | $(RUN)
	$(RUN) -m pip install --quiet --group $*
	touch $@

$(RUN):
	$(PYTHON) -m venv $(VENV)
	$(RUN) -m pip install --quiet "pip>=25.1"
endif

build: $(VENV)/.has-build
	$(RUN) setup.py --quiet build_ext --inplace

# With symbols and asserts. `make clean build` undoes it.
debug: $(VENV)/.has-build
	CYOPS_DEBUG=1 $(RUN) setup.py --quiet build_ext --inplace --force -t build/debug -b build/debug

demo: build
	$(RUN) examples/demo.py

# In `make test` only the best instruction set runs the tests that are not about the loops.
BEYOND_LOOPS := columns dask test_examples.py test_layout.py test_trace.py \
	$(patsubst %,base/test_%.py,advice concurrency memory resources settings small_stack) \
	categorical/test_tensors.py compat/test_command.py compat/test_patch.py
ONLY_LOOPS := tests $(addprefix --ignore tests/,$(BEYOND_LOOPS)) \
	-k 'not fork and not memory_error' -m 'not slow and not every_setup'

# The first argument has options for every run, and the second for all but the first.
define under_each_instruction_set
	for isa in $$($(RUN) -c "import cyops._settings as s; print(*s.usable_instruction_sets()[::-1])"); do \
		echo "== $$isa"; CYOPS_ISA=$$isa $(RUN) -m pytest -q -n auto $(1) "$$@" $(ARGS) || exit 1; \
		set -- $(2); \
	done
endef

test: build $(VENV)/.has-test
	$(call under_each_instruction_set,--sample $$isa,$(ONLY_LOOPS))

test-slow: build $(VENV)/.has-test
	$(RUN) -m pytest -q -m slow $(ARGS)
	$(call under_each_instruction_set)

test-oldest: build
	$(MAKE) VENV=build/oldest build/oldest/.has-oldest
	build/oldest/bin/python -m pytest -q -n auto --sample oldest $(ARGS)

test-migration: build $(VENV)/.has-peers
	$(RUN) -m pytest -q tests/migration $(ARGS)

test-outside: build $(VENV)/.has-outside
	$(RUN) .ci/outside.py

TORCH_TESTS = $(RUN) -m pytest -q -n auto tests/torch $(ARGS)
INTERPRETER := CYOPS_TRITON=1 TRITON_INTERPRET=1

test-torch: build $(VENV)/.has-test $(VENV)/.has-torch
	$(TORCH_TESTS) docs/torch.md docs/reference.md
	if $(RUN) -c "import torch; exit(not torch.cuda.is_available())"; then \
		CYOPS_TEST_DEVICE=cuda $(TORCH_TESTS); \
	fi
	rm -f build/launches
	$(INTERPRETER) CYOPS_LAUNCHES=build/launches $(TORCH_TESTS)
	$(RUN) -m tests.torch.compiling build/launches
	$(INTERPRETER) $(RUN) -m bench.gpu --device cpu --tiny

lint: build $(VENV)/.has-test $(VENV)/.has-torch $(VENV)/.has-lint
	$(RUN) -m ruff check
	$(RUN) -m ruff format --check
	PATH="$(dir $(RUN)):$$PATH" cython-lint $$(find cyops -name '*.pyx' -o -name '*.pxd')
	$(RUN) -m mypy
	$(RUN) -m mypy.stubtest cyops --mypy-config-file pyproject.toml --allowlist .ci/stubtest.txt

bench: build
	$(RUN) -m bench $(ARGS)

bench-programs: build $(VENV)/.has-programs
	$(RUN) -m bench.programs $(ARGS)

bench-gpu: build $(VENV)/.has-torch
	$(RUN) -m bench.gpu $(ARGS)

reference: build $(VENV)/.has-test $(VENV)/.has-torch $(VENV)/.has-docs
	$(RUN) docs/write_reference.py >build/reference.md
	cp build/reference.md docs

docs: build $(VENV)/.has-test $(VENV)/.has-torch $(VENV)/.has-docs
	$(RUN) docs/write_reference.py | diff docs/reference.md - || { echo "Run make reference."; exit 1; }
	$(RUN) -m sphinx -q -W docs build/docs

sanitize: $(VENV)/.has-build $(VENV)/.has-test
	.ci/sanitize $(RUN)

cross: $(VENV)/.has-build $(VENV)/.has-cross
	$(RUN) .ci/cross.py $(ARGS)

dist: $(VENV)/.has-dist
	.ci/dist $(RUN)

clean:
	rm -rf build dist $$(find cyops -name '*.so')
