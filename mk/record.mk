# What recording needs. The wrappers are built for each MPI that is there. For others: make MPICC=/opt/mpi/bin/mpicc

# The programs write traces. The preloaded library does not.
PROGRAM_LIBS += -lotf2

# Debian's plain mpicc is one of the first two.
MPICC ?= mpicc.openmpi mpicc.mpich $(filter-out /usr/bin/mpicc /bin/mpicc,$(shell command -v mpicc))
MPI_SOURCES := $(wildcard ompt_tool/mpi/*.c)
MPI_STAMPS := $(foreach compiler,$(MPICC),$(BUILD)/obj/wrapped-by-$(subst /,@,$(compiler)))

all: $(MPI_STAMPS)

# A library of wrappers is named after the MPI library that it fits, which only the linker can tell.
$(BUILD)/obj/wrapped-by-%: $(MPI_SOURCES) $(wildcard ompt_tool/mpi/*.h) $(call archive,libregul)
	@compiler='$(subst @,/,$*)'; mkdir -p $(BUILD)/lib/regul; \
	if printf '#include <mpi.h>\n' | $$compiler -E -x c - >/dev/null 2>&1; then \
		$$compiler -shared $(REGUL_CPPFLAGS) $(CPPFLAGS) $(REGUL_CFLAGS) $(CFLAGS) $(REGUL_LDFLAGS) $(LDFLAGS) \
			$(filter %.c %.a,$^) -o $@.so && \
		mv $@.so $(BUILD)/lib/regul/wrap-"$$(readelf -d $@.so | grep -o 'libmpi[a-z_]*\.so\.[0-9]*' | head -n 1)" && \
		touch $@; \
	elif [ '$(origin MPICC)' != file ]; then \
		echo "regul: $$compiler cannot compile an MPI program. Correct MPICC, or leave it out." >&2; exit 1; \
	fi

.PHONY: install-wrappers
install: install-wrappers
install-wrappers: $(MPI_STAMPS)
	for library in $(BUILD)/lib/regul/wrap-*; do \
		[ ! -e $$library ] || install -D -m 644 -t '$(DESTDIR)$(PREFIX)/lib/regul' $$library || exit; done
