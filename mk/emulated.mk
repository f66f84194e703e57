# Runs tests in machines that QEMU emulates. They check behaviour, never speed. 'make emulated-short' is CI's part.
# Choose with: make emulated MACHINES=aarch64 TESTS='tests/ompt_tool/fold/test_constructs.py -k barriers'

MACHINES ?= aarch64 x86_64
EMULATED := $(BUILD)/emulated

# The build of regul that each machine runs.
BUILD_aarch64 := $(EMULATED)/aarch64/build
BUILD_x86_64 := $(BUILD)

DEBIAN_NAME_aarch64 := arm64
DEBIAN_NAME_x86_64 := amd64
# The host's omp-tools.h serves every machine, and libomp-dev would bring all of LLVM.
ROOT_LIBRARIES = $(filter-out libomp-dev,$(shell awk '$$1 == "build" && $$2 ~ /^lib/ { print $$2 }' packaging/packages/*.txt))

.PHONY: emulated emulated-short emulated-tools emulated-short-tools emulated-aarch64 emulated-x86_64

emulated-tools emulated-short-tools: | $(AFTER_DEPS)
	@[ $(ARCH) = x86_64 ] || { echo "regul: the emulated machines need an x86-64 host." >&2; exit 1; }
	@packaging/install-deps emulated-short $(@:-tools=) -- $(PROBE_COMPILER)
EMULATED_TOOLS := $(if $(filter emulated,$(MAKECMDGOALS)),emulated-tools,emulated-short-tools)
# $(call emulated_programs,BUILD) is what the tests need of a build. The short lists need no test program.
emulated_programs = all $(if $(filter emulated,$(MAKECMDGOALS)),unit-tests $(1)/bin/regul-fed)

# Python would otherwise compile its modules at every boot, and -lomp needs the link of libomp-dev.
$(EMULATED)/%/unpacked: tests/emulated/unpack-root tests/emulated/packages.txt tests/emulated/%/packages.txt
	@tests/emulated/unpack-root $(@D) $(DEBIAN_NAME_$*) $(ROOT_LIBRARIES) $$(grep -hv '^#' $(filter %.txt,$^))
	@$(PYTHON) -m compileall -qq -s $(@D)/root -p / $(@D)/root/usr/lib/python3*
	@ln -s libomp.so.5 $(@D)/root/usr/lib/$*-linux-gnu/libomp.so
	@touch $@

emulated-aarch64: $(EMULATED)/aarch64/unpacked $(EMULATED_TOOLS)
	@$(MAKE) --no-print-directory BUILD=$(BUILD_aarch64) AR=aarch64-linux-gnu-ar CFLAGS=-O2 MPICC= REQUIRE='papi libpfm hwloc' \
		CC='aarch64-linux-gnu-gcc --sysroot=$(abspath $(<D))/root' $(call emulated_programs,$(BUILD_aarch64))

emulated-x86_64: $(EMULATED)/x86_64/unpacked $(EMULATED_TOOLS) $(call emulated_programs,$(BUILD))
	@$(MAKE) -s install DESTDIR=$(abspath $(<D))/root PREFIX=/usr/local

# One machine runs at a time, and the second runs even if the first has failed.
emulated emulated-short: $(MACHINES:%=emulated-%)
	@status=0; $(foreach machine,$(MACHINES),$(PYTHON) -B tests/emulated/boot.py $(machine) $(EMULATED)/$(machine) \
		$(BUILD_$(machine)) $(if $(filter %-short,$@),short,full) $(TESTS) || status=1;) exit $$status
