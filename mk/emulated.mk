# Runs tests in machines that QEMU emulates. They check behaviour, never speed. 'make emulated-short' is CI's part.
# Choose with: make emulated MACHINES=aarch64 TESTS='tests/ompt_tool/fold/test_constructs.py -k barriers'

MACHINES ?= x86_64 aarch64
EMULATED := $(BUILD)/emulated
EMULATED_LIST := $(if $(filter emulated,$(MAKECMDGOALS)),full,short)

# The build of regul that each machine runs.
BUILD_aarch64 := $(EMULATED)/aarch64/build
BUILD_x86_64 := $(BUILD)

DEBIAN_NAME_aarch64 := arm64
DEBIAN_NAME_x86_64 := amd64
# The host's omp-tools.h serves every machine, and libomp-dev would bring all of LLVM.
ROOT_LIBRARIES = $(filter-out libomp-dev,$(shell awk '$$1 == "build" && $$2 ~ /^lib/ { print $$2 }' packaging/packages/*.txt))

.PHONY: emulated emulated-short emulated-tools $(MACHINES:%=emulated-%) $(MACHINES:%=emulated-run-%)

emulated-tools: | $(AFTER_DEPS)
	@[ $(ARCH) = x86_64 ] || { echo "regul: the emulated machines need an x86-64 host." >&2; exit 1; }
	@packaging/install-deps emulated-short $(filter emulated,$(MAKECMDGOALS)) -- $(PROBE_COMPILER)

# $(call emulated_programs,BUILD) is what the tests need of a build. The short lists need no test program.
emulated_programs = all $(if $(filter full,$(EMULATED_LIST)),unit-tests $(1)/bin/regul-fed)

# Python would otherwise compile its modules at every boot, and -lomp needs the link of libomp-dev.
$(EMULATED)/%/unpacked: tests/emulated/unpack-root tests/emulated/packages.txt tests/emulated/%/packages.txt
	@tests/emulated/unpack-root $(@D) $(DEBIAN_NAME_$*) $(ROOT_LIBRARIES) $$(grep -hv '^#' $(filter %.txt,$^))
	@$(PYTHON) -m compileall -qq -s $(@D)/root -p / $(@D)/root/usr/lib/python3*
	@ln -s libomp.so.5 $(@D)/root/usr/lib/$*-linux-gnu/libomp.so
	@touch $@

emulated-aarch64: $(EMULATED)/aarch64/unpacked emulated-tools
	@$(MAKE) --no-print-directory BUILD=$(BUILD_aarch64) AR=aarch64-linux-gnu-ar CFLAGS=-O2 MPICC= REQUIRE='papi libpfm hwloc' \
		CC='aarch64-linux-gnu-gcc --sysroot=$(abspath $(<D))/root' $(call emulated_programs,$(BUILD_aarch64))

emulated-x86_64: $(EMULATED)/x86_64/unpacked emulated-tools $(call emulated_programs,$(BUILD))
	@$(MAKE) -s install DESTDIR=$(abspath $(<D))/root PREFIX=/usr/local

# With -j, one machine runs while the other is prepared. The second runs even if the first has failed.
$(MACHINES:%=emulated-run-%): emulated-run-%: emulated-%
	@$(PYTHON) -B tests/emulated/boot.py $* $(EMULATED)/$* $(BUILD_$*) $(EMULATED_LIST) $(TESTS); \
		echo $$? >$(EMULATED)/$*/status

emulated emulated-short: $(MACHINES:%=emulated-run-%)
	@! grep -qvx 0 $(MACHINES:%=$(EMULATED)/%/status)
