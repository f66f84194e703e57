# The libraries that regul loads into programs must also load with glibc 2.28, wherever they were built: a program in
# an older container inherits LD_PRELOAD. libregul/base/compat.h and old_stat.c do the rest.

OLD_GLIBC := $(BUILD)/obj/old-glibc
OLD_GLIBC_MEMORY := $(or $(MEMORY_PRELOAD),$(BUILD)/lib/regul/libregul-mem.so)
OLD_GLIBC_CLIENTS := $(LIBRARY) $(OLD_GLIBC_MEMORY)

$(OLD_GLIBC)/flags: tools/old-glibc-stubs | $(AFTER_DEPS)
	@tools/old-glibc-stubs $(@D) $(CC) $(CFLAGS) $(LDFLAGS) >$(@D).flags && mv $(@D).flags $@

$(OLD_GLIBC_CLIENTS): private REGUL_LDFLAGS += @$(OLD_GLIBC)/flags
$(BUILD)/obj/wrapped-by-%: private REGUL_LDFLAGS += @$(OLD_GLIBC)/flags
# The wrappers for MPI are linked with the archive.
$(OLD_GLIBC_CLIENTS) $(call archive,libregul): | $(OLD_GLIBC)/flags

$(OLD_GLIBC_MEMORY): $(BUILD)/obj/libregul/base/old_stat.o
$(OLD_GLIBC_MEMORY): private REGUL_LDFLAGS += -Wl,--wrap=dl_iterate_phdr
