# The tests. Choose some with: make test TESTS='tests/cli/test_run.py -k bad_option' WORKERS=0
# 'make check' runs those of tests/quick.txt, in under a minute.

WORKERS ?= $(shell nproc)

UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/*/test_*.c tests/*/*/test_*.c))

$(UNIT_TESTS): $(BUILD)/%: $(BUILD)/obj/%.o $(ARCHIVES)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(REGUL_LDFLAGS) $(LDFLAGS) $(filter %.o,$^) $(ARCHIVES) $(PROGRAM_LIBS) -lcmocka -o $@

SIMULATOR := $(BUILD)/obj/tests/simulator/machine.o $(BUILD)/obj/tests/simulator/simulation.o
$(filter $(BUILD)/tests/simulator/% $(BUILD)/tests/libregul/policy/%,$(UNIT_TESTS)): $(SIMULATOR)

.PHONY: test check smoke unit-tests simulate
unit-tests: $(UNIT_TESTS)

# Prints how well the controller and the balancing of ranks do on simulated machines of 4 to 256 cores.
simulate: $(BUILD)/tests/simulator/test_targets $(BUILD)/tests/simulator/test_ranks
	@for simulator in $^; do $$simulator || exit; done

# The tests need every library, cmocka and pytest. Without one of them, 'make test' says so and runs 'make smoke'.
TESTS_LACK := $(if $(filter test check,$(MAKECMDGOALS)),$(strip $(filter-out inih ompt,$(MISSING_LIBRARIES)) \
	$(shell $(CC) $(CPPFLAGS) -E -include cmocka.h -x c /dev/null >/dev/null 2>&1 || echo cmocka) \
	$(shell $(PYTHON) -B -c 'import importlib.util as u; assert all(map(u.find_spec, ["xdist", "pytest_timeout"]))' \
		2>/dev/null || echo pytest)))

smoke: all
	@CC='$(CC)' tests/packaging/smoke '$(BUILD)'

ifneq ($(TESTS_LACK),)
test check: smoke
	@echo "regul: only that short check has run. The other tests need: $(TESTS_LACK). See docs/install.md." >&2; exit 1
else
test: all unit-tests $(TEST_PROGRAMS)
	@TEST_BUILD=$(abspath $(BUILD)) $(PYTHON) -B -m pytest -q -n $(WORKERS) --dist loadgroup $(TESTS)

check: all unit-tests
	@$(MAKE) --no-print-directory test TESTS="-m quick $(TESTS)"
endif

# 'make deps check' needs the same packages as 'make deps test'.
DEPS += $(if $(filter check,$(MAKECMDGOALS)),test)
