# The tests. Choose some with: make test TESTS='tests/cli/test_run.py -k bad_option' WORKERS=0
# 'make check' runs those of tests/quick.txt, in under a minute.

WORKERS ?= $(shell nproc)

UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/*/test_*.c tests/*/*/test_*.c))

$(UNIT_TESTS): $(BUILD)/%: $(BUILD)/obj/%.o $(ARCHIVES)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(REGUL_LDFLAGS) $(LDFLAGS) $^ $(PROGRAM_LIBS) -lcmocka -o $@

.PHONY: test check unit-tests
unit-tests: $(UNIT_TESTS)

test: all unit-tests
	@TEST_BUILD=$(abspath $(BUILD)) $(PYTHON) -B -m pytest -q -n $(WORKERS) --dist loadgroup $(TESTS)

check: all unit-tests
	@$(MAKE) --no-print-directory test TESTS="-m quick $(TESTS)"

# 'make deps check' needs the same packages as 'make deps test'.
DEPS += $(if $(filter check,$(MAKECMDGOALS)),test)
