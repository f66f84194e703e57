# The binary archive, which conda-forge's compiler builds against glibc 2.28, and the conda package.

ARCHIVE_DIR := $(BUILD)/archive
ARCH := $(shell uname -m)
CONDA_PLATFORM := linux-$(ARCH:x86_64=64)

# The environments, and the packages of each. The libraries must not look for files in the build's folder.
ENVIRONMENT_tools = gcc_impl_$(CONDA_PLATFORM)=12 sysroot_$(CONDA_PLATFORM)=2.28 binutils patchelf \
	$(if $(shell command -v help2man 2>/dev/null),,help2man)
ENVIRONMENT_libraries = --relocate-prefix /usr elfutils jansson libhwloc=2 libsqlite ncurses papi
ENVIRONMENT_openmpi = --no-deps 'openmpi=5.*=h*'
ENVIRONMENT_mpich = --no-deps 'mpich=4.*=h*'
ENVIRONMENT_rattler = rattler-build patchelf
environments = $(1:%=$(ARCHIVE_DIR)/%/installed)

# $(call install_environment,PACKAGES), as the recipe of FOLDER/installed. That file tells a complete environment from
# one whose installation was interrupted. The lock runs one installation at a time, because they share
# micromamba's package cache and can fail if they fill it together.
define install_environment
@command -v micromamba >/dev/null || { printf '%s\n' "regul: 'make $(MAKECMDGOALS)' needs micromamba on PATH." \
	"  It is one file, and needs no root. With conda: conda install --channel conda-forge micromamba" \
	"  Without conda, take bin/micromamba out of conda-forge's package 'micromamba', as mamba's manual describes." \
	"  Plain 'make' works without it." >&2; exit 1; }
@rm -rf '$(@D)'
@mkdir -p '$(BUILD)'
flock '$(BUILD)/micromamba.lock' \
	micromamba create --yes --quiet --prefix '$(abspath $(@D))' --override-channels --channel conda-forge $(1)
@touch $@
endef

$(ARCHIVE_DIR)/%/installed:
	$(call install_environment,$(ENVIRONMENT_$*))

.PHONY: sysroot archive conda
sysroot: $(call environments,tools)

archive: $(call environments,tools libraries openmpi mpich) | $(AFTER_DEPS)
	+@packaging/archive/build $(VERSION) $(ARCH) '$(BUILD)' $(MAKE) -s

conda: $(call environments,rattler)
	@packaging/conda/build $(VERSION) '$(BUILD)'

export TEST_SYSROOT ?= $(abspath $(ARCHIVE_DIR))/tools/$(ARCH)-conda-linux-gnu/sysroot
test: | $(filter sysroot archive,$(MAKECMDGOALS))
