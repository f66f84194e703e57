# What recording needs. The wrappers are built for each MPI that is there. For others: make MPICC=/opt/mpi/bin/mpicc

# Debian's plain mpicc is one of the first two.
MPICC ?= mpicc.openmpi mpicc.mpich $(filter-out /usr/bin/mpicc /bin/mpicc,$(shell command -v mpicc 2>/dev/null))
MPI_SOURCES := $(wildcard ompt_tool/mpi/*.c)
MPI_STAMPS := $(foreach compiler,$(MPICC),$(BUILD)/obj/wrapped-by-$(subst /,@,$(compiler)))

all: $(MPI_STAMPS)

# The wrappers are linked without MPI, and every name in mpi.h is weak. ompt_tool/interpose/mpi_library.c binds them to
# the MPI that a program has loaded. Beside them goes a list of the functions in that mpi.h which they leave out.
$(BUILD)/obj/wrapped-by-%: $(MPI_SOURCES) $(wildcard ompt_tool/mpi/*.h) libregul/store/live.h \
		$(addprefix ompt_tool/mpi/,describe account unrecorded) $(call archive,libregul)
	@compiler='$(subst @,/,$*)'; rm -rf $@.parts; mkdir -p $(BUILD)/lib/regul/unrecorded $@.parts; \
	if printf '#include <mpi.h>\n' | $$compiler -E -x c - >/dev/null 2>&1; then \
		name=$$(ompt_tool/mpi/describe $@.parts $$compiler $(CPPFLAGS) $(CFLAGS) $(LDFLAGS)) || exit; \
		for source in $(MPI_SOURCES); do \
			$$compiler -include $@.parts/weak.h $(REGUL_CPPFLAGS) $(CPPFLAGS) $(REGUL_CFLAGS) $(CFLAGS) \
				-c $$source -o $@.parts/$${source##*/}.o || exit; done; \
		$(CC) -shared $(CFLAGS) $(REGUL_LDFLAGS) -Wl,-z,defs $(LDFLAGS) $@.parts/*.o $(filter %.a,$^) -ldl \
			-o $@.parts/wrap.so && \
		ompt_tool/mpi/account $$compiler $(REGUL_CPPFLAGS) $(CPPFLAGS) >$@.parts/unrecorded && \
		mv $@.parts/unrecorded $(BUILD)/lib/regul/unrecorded/$$name.txt && \
		mv $@.parts/wrap.so $(BUILD)/lib/regul/wrap-$$name && touch $@; \
	elif [ '$(origin MPICC)' != file ]; then \
		echo "regul: $$compiler cannot compile an MPI program. Correct MPICC, or leave it out." >&2; exit 1; \
	fi

.PHONY: install-wrappers
install: install-wrappers
install-wrappers: $(MPI_STAMPS)
	for file in $(BUILD)/lib/regul/wrap-* $(BUILD)/lib/regul/unrecorded/*; do \
		[ ! -e $$file ] || install -D -m 644 $$file '$(DESTDIR)$(PREFIX)'/$${file#$(BUILD)/} || exit; done
