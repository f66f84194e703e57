# Other versions of the OpenMP runtimes, from conda-forge, for the tests: make runtimes test

RUNTIMES_DIR ?= $(BUILD)/runtimes
# Each is a package and its version. "newest" is whatever conda-forge has when it is installed.
RUNTIMES ?= $(addprefix libgomp@,8 9 10 13 newest) $(addprefix llvm-openmp@,14 18 newest)

.PHONY: runtimes
runtimes: $(RUNTIMES:%=$(RUNTIMES_DIR)/%/installed)

test: export TEST_RUNTIMES := $(abspath $(RUNTIMES_DIR))
test: | $(filter runtimes,$(MAKECMDGOALS))

$(RUNTIMES_DIR)/%/installed:
	$(call install_environment,'$(subst @,=,$(*:@newest=))')
