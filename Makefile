# Targets: all, deps, test, smoke, emulated, demo, bench, lint, format, install, archive, conda, deb, clean.

VERSION := 0.1.0
PREFIX ?= /usr/local
# Only the command line changes it, because conda's compilers set BUILD in the environment.
BUILD := build
PYTHON ?= /usr/bin/python3

CFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 $(if $(WERROR),-Werror)
REGUL_CPPFLAGS := -std=gnu11 -D_GNU_SOURCE -I. -include libregul/base/compat.h -DREGUL_VERSION='"$(VERSION)"'
REGUL_CFLAGS := $(WARNINGS) -pthread -fPIC -fvisibility=hidden -ftls-model=initial-exec -ffunction-sections \
	-fno-math-errno
REGUL_LDFLAGS := -pthread -Wl,--gc-sections,--as-needed,-z,relro,-z,now,-z,noexecstack

# omp-tools.h lies among Clang's own headers, which must not shadow the compiler's.
OMPT_INCLUDE = $(patsubst %/,%,$(dir $(lastword $(wildcard /usr/lib/llvm-*/lib/clang/*/include/omp-tools.h \
	/usr/lib/clang/*/include/omp-tools.h))))
OMPT_CPPFLAGS = $(addprefix -idirafter ,$(OMPT_INCLUDE))

# The optional libraries are in packaging/features.txt. WITHOUT names some to leave out, and REQUIRE some to insist on.
FEATURES := $(BUILD)/features
PROBE_COMPILER = $(CC) $(OMPT_CPPFLAGS) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS)
FIND_FEATURES = WITHOUT='$(WITHOUT)' REQUIRE='$(REQUIRE)' PRESENT='$(if $(filter file,$(origin MPICC)),,mpi)' \
	packaging/find-features $(FEATURES) $(PROBE_COMPILER)
ifneq ($(filter-out deps clean format lint runtimes sysroot archive conda,$(or $(MAKECMDGOALS),all)),)
include $(FEATURES)/found.mk
endif
FALLBACKS := $(wildcard $(MISSING_LIBRARIES:%=fallback/%))

# These folders become programs or libraries of their own.
SEPARATE := ompt_tool/mpi memory/preload calib/helper
sources = $(filter-out $(addsuffix /%,$(filter-out $(1),$(SEPARATE))) $(if $(filter $(1),$(SEPARATE)),,$(OMITTED)), \
	$(wildcard $(1)/*.[cS] $(1)/*/*.[cS] $(FALLBACKS:%=%/$(1).c)))
objects = $(patsubst %,$(BUILD)/obj/%.o,$(basename $(call sources,$(1))))
archive = $(BUILD)/obj/$(1).a

LIBRARY := $(BUILD)/lib/libregul.so
PROGRAMS := $(BUILD)/bin/regul $(BUILD)/bin/reguld
ARCHIVES := $(foreach folder,cli daemon lab memory calib report libregul,$(call archive,$(folder)))

.PHONY: all deps install clean
.DELETE_ON_ERROR:
.SECONDARY:
.SECONDEXPANSION:

all: $(LIBRARY) $(PROGRAMS) $(FEATURES)/told

deps:
	@$(if $(MAKE_RESTARTS),,packaging/install-deps $(DEPS) -- $(PROBE_COMPILER))

# With 'make deps GOAL', nothing is compiled before the packages are there, even under -j.
AFTER_DEPS := $(filter deps,$(MAKECMDGOALS))
DEPS ?= build $(filter test lint bench,$(or $(filter-out deps,$(MAKECMDGOALS)),test))

# make updates an included file first, even under -n, and starts again if that has changed it, as after deps.
DRY_RUN := $(findstring n,$(firstword -$(MAKEFLAGS)))
.PHONY: always
$(FEATURES)/found.mk: $(if $(MAKE_RESTARTS),,always) | $(if $(DRY_RUN),,$(AFTER_DEPS))
	@$(FIND_FEATURES)
	@$(if $(AFTER_DEPS),touch $@)

$(FEATURES)/missing.c:
	@$(FIND_FEATURES)

# What is missing is said last, where the compiler's output does not hide it.
$(FEATURES)/told: $(LIBRARY) $(PROGRAMS) $(wildcard $(FEATURES)/notes)
	@cat $(FEATURES)/notes >&2
	@touch $@

$(call archive,libregul): $(BUILD)/obj/missing.o
$(BUILD)/obj/missing.o: $(FEATURES)/missing.c libregul/base/feature.h
	@mkdir -p $(@D)
	$(CC) $(REGUL_CPPFLAGS) $(CPPFLAGS) $(REGUL_CFLAGS) $(CFLAGS) -c $< -o $@

$(BUILD)/obj/%.o: %.c | $(AFTER_DEPS)
	@mkdir -p $(@D)
	$(CC) $(REGUL_CPPFLAGS) $(FALLBACKS:%=-I%) $(OMPT_CPPFLAGS) $(CPPFLAGS) $(REGUL_CFLAGS) $(CFLAGS) -MMD -MP -c $< -o $@

$(BUILD)/obj/%.o: %.S | $(AFTER_DEPS)
	@mkdir -p $(@D)
	$(CC) -I. $(CPPFLAGS) -MMD -MP -c $< -o $@

$(BUILD)/obj/%.a: $$(filter-out $(BUILD)/obj/$$*/main.o,$$(call objects,$$*))
	@mkdir -p $(@D)
	@rm -f $@
	$(AR) qcs $@ $^

$(BUILD)/obj/exports.map: ompt_tool/interpose/exports.map.in ompt_tool/loader/entries.h | $(AFTER_DEPS)
	@mkdir -p $(@D)
	$(CC) -I. -E -P -x c $< -o $@

$(LIBRARY): $(call objects,ompt_tool) $(call archive,libregul) $(BUILD)/obj/exports.map
	@mkdir -p $(@D)
	$(CC) -shared $(CFLAGS) $(REGUL_LDFLAGS) $(LDFLAGS) -Wl,-soname,libregul.so,-z,nodelete,-Bsymbolic-functions \
		-Wl,--version-script=$(BUILD)/obj/exports.map $(filter %.o %.a,$^) -ldl -o $@

$(BUILD)/bin/regul: $(sort $(call objects,cli)) $(foreach folder,lab memory calib report libregul,$(call archive,$(folder)))
$(BUILD)/bin/reguld: $(BUILD)/obj/daemon/main.o $(call archive,daemon) $(call archive,libregul)
$(PROGRAMS):
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(REGUL_LDFLAGS) $(LDFLAGS) $^ $(PROGRAM_LIBS) -o $@

install: all
	install -D -m 755 -t '$(DESTDIR)$(PREFIX)/bin' $(PROGRAMS)
	install -D -m 644 -t '$(DESTDIR)$(PREFIX)/lib' $(LIBRARY)

clean:
	rm -rf $(BUILD)

include $(wildcard mk/*.mk)
PROGRAM_LIBS := $(FEATURE_LIBS) -lm -ldl
-include $(wildcard $(BUILD)/obj/*/*.d $(BUILD)/obj/*/*/*.d $(BUILD)/obj/*/*/*/*.d)
