# What calibration needs beyond its C files.

$(BUILD)/obj/calib/page.o: $(wildcard calib/page/*)

EMPTY_CALLS := $(BUILD)/lib/regul/empty-calls

$(EMPTY_CALLS): calib/helper/empty_calls.c libregul/util.h | $(AFTER_DEPS)
	@mkdir -p $(@D)
	$(CC) $(REGUL_CPPFLAGS) $(CPPFLAGS) $(WARNINGS) $(CFLAGS) -fopenmp $(LDFLAGS) $< -o $@

all: $(EMPTY_CALLS)

.PHONY: install-calib
install: install-calib
install-calib: $(EMPTY_CALLS)
	install -D -m 755 -t '$(DESTDIR)$(PREFIX)/lib/regul' $<

# A regul whose kernels feed a simulated counter, for the tests and the benchmark.
FED_REGUL := $(BUILD)/bin/regul-fed

$(FED_REGUL): $(BUILD)/obj/tests/cases/fed_kernels.o $(BUILD)/obj/cli/main.o $(BUILD)/obj/cli/calibrate.o $(ARCHIVES)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(REGUL_LDFLAGS) $(LDFLAGS) \
		-Wl,--wrap=calib_kernel_step,--wrap=calib_crew_measure,--wrap=clock_gettime $^ $(PROGRAM_LIBS) -lsde -o $@

test: $(FED_REGUL)
