# Formatting and static checks. Check some files alone with: make lint FILES='cli/run/run.c bench/main.py'

FILES ?= $(shell find . -path ./.git -prune -o -path ./build -prune -o -type f -printf '%P\n' | sort)
C_FILES = $(filter %.c %.h %.cpp,$(FILES))
PYTHON_FILES = $(filter %.py,$(FILES))
SHELL_FILES = $(shell awk 'FNR == 1 && /^\x23!.*sh$$/ { print FILENAME } { nextfile }' $(FILES))
MPI_HEADERS = $(patsubst -I%,-isystem %,$(shell pkg-config --cflags-only-I mpich))
on = $(if $(2),$(1) $(2))
# The path analysis gives up on a function after this many steps. Its default takes ten times as long.
TIDY_STEPS ?= 20000
# $(call tidy,PATTERN,FLAGS,EXCEPTIONS)
tidy = printf '%s\n' $(filter-out $(3),$(filter $(1),$(FILES))) | \
	xargs -r -P "$$(nproc)" -I{} clang-tidy --quiet {} -- -fno-caret-diagnostics -fopenmp $(2) \
	-Xclang -analyzer-config -Xclang max-nodes=$(TIDY_STEPS)

.PHONY: lint format
lint: | $(AFTER_DEPS)
	@$(call on,clang-format --dry-run --Werror,$(C_FILES))
	@$(call on,$(PYTHON) -m flake8,$(PYTHON_FILES))
	@$(call on,$(PYTHON) -m mypy --cache-dir $(BUILD)/mypy,$(filter-out tests/%,$(PYTHON_FILES)))
	@$(PYTHON) -B tools/layers.py
	@$(call on,shellcheck,$(SHELL_FILES))
	@$(call tidy,%.c,$(REGUL_CPPFLAGS) -idirafter libregul/include $(MPI_HEADERS),fallback/jansson/%)
	@$(call tidy,fallback/jansson/%.c,$(REGUL_CPPFLAGS) -Ifallback/jansson)
	@$(call tidy,%.cpp,-I.)

format:
	@$(call on,clang-format -i,$(C_FILES))
