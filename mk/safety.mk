# The long checks, which are no part of CI. Choose with: make fuzz SEEDS=500-600, make guards GUARDS='fork|stack',
# make fuzz-surroundings SEEDS=1-20000, make fail-calls SITES='openat|thread_start', make crashes KILLS=500 SEED=2

SEEDS ?= 1-2000
GUARDS ?=
SITES ?= .
KILLS ?= 5000
SEED ?= 1

.PHONY: thorough fuzz fuzz-surroundings fail-calls guards crashes
thorough: export TEST_THOROUGH := 1
thorough: test

fuzz: all
	@TEST_BUILD=$(abspath $(BUILD)) TEST_SEEDS='$(SEEDS)' $(PYTHON) -B -m pytest -qs tests/ompt_tool/test_random_programs.py

fuzz-surroundings: all
	@TEST_BUILD=$(abspath $(BUILD)) TEST_SEEDS='$(SEEDS)' $(PYTHON) -B -m pytest -q -n $(WORKERS) -rP --tb=short \
		tests/ompt_tool/test_random_surroundings.py::test_random_surroundings

fail-calls: export TEST_SITES := $(value SITES)
fail-calls: all
	@TEST_BUILD=$(abspath $(BUILD)) $(PYTHON) -B -m pytest -q -n $(WORKERS) -rP --tb=short \
		tests/ompt_tool/test_failing_calls.py

guards: export GUARD_NAMES := $(value GUARDS)
guards: all
	@$(PYTHON) -B tools/guards.py "$$GUARD_NAMES"

# Each of the two tests kills the daemon KILLS times.
crashes: all
	@TEST_BUILD=$(abspath $(BUILD)) TEST_KILLS=$(KILLS) TEST_SEED=$(SEED) $(PYTHON) -B -m pytest -q -n $(WORKERS) -rP \
		--tb=short tests/daemon/test_crashes.py
