# The long checks, which are no part of CI. Choose with: make fuzz SEEDS=500-600, make guards GUARDS='fork|stack'

SEEDS ?= 1-2000
GUARDS ?=

.PHONY: thorough fuzz guards
thorough: export TEST_THOROUGH := 1
thorough: test

fuzz: all
	@TEST_BUILD=$(abspath $(BUILD)) TEST_SEEDS='$(SEEDS)' $(PYTHON) -B -m pytest -qs tests/ompt_tool/test_random_programs.py

guards: export GUARD_NAMES := $(value GUARDS)
guards: all
	@$(PYTHON) -B tools/guards.py "$$GUARD_NAMES"
