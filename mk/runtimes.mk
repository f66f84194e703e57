# Other versions of the OpenMP runtimes, from conda-forge, for the tests: make runtimes test

RUNTIMES_DIR ?= $(BUILD)/runtimes
# Each is a package and its version. "newest" is whatever conda-forge has when it is installed.
RUNTIMES ?= $(addprefix libgomp@,8 9 10 13 newest) $(addprefix llvm-openmp@,14 18 newest)

.PHONY: runtimes
runtimes: $(RUNTIMES:%=$(RUNTIMES_DIR)/%/installed)

test: export TEST_RUNTIMES := $(abspath $(RUNTIMES_DIR))
test: | $(filter runtimes,$(MAKECMDGOALS))

# The file "installed" tells a complete environment from one whose installation was interrupted.
$(RUNTIMES_DIR)/%/installed:
	@command -v micromamba >/dev/null || { echo "regul: cannot install $*: micromamba is not on PATH." \
		"Install it, as with 'conda install --channel conda-forge micromamba', and run 'make runtimes' again." >&2; \
		exit 1; }
	@rm -rf '$(@D)'
	micromamba create --yes --quiet --prefix '$(abspath $(@D))' --override-channels --channel conda-forge \
		'$(subst @,=,$(*:@newest=))'
	@touch $@
