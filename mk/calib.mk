# What calibration needs beyond its C files.

$(BUILD)/obj/calib/page.o: $(wildcard calib/page/*)

EMPTY_CALLS := $(BUILD)/lib/regul/empty-calls

$(EMPTY_CALLS): calib/helper/empty_calls.c libregul/base/util.h | $(AFTER_DEPS)
	@mkdir -p $(@D)
	$(CC) $(REGUL_CPPFLAGS) $(CPPFLAGS) $(WARNINGS) $(CFLAGS) -fopenmp $(LDFLAGS) $< -o $@

all: $(EMPTY_CALLS)

.PHONY: install-calib
install: install-calib
install-calib: $(EMPTY_CALLS)
	install -D -m 755 -t '$(DESTDIR)$(PREFIX)/lib/regul' $<

# A regul whose kernels feed a simulated counter, for the tests and the benchmark.
FED_REGUL := $(BUILD)/bin/regul-fed

$(FED_REGUL): $(BUILD)/obj/tests/cases/counters/fed_kernels.o $(BUILD)/obj/cli/main.o $(BUILD)/obj/cli/calibrate.o $(ARCHIVES)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(REGUL_LDFLAGS) $(LDFLAGS) \
		-Wl,--wrap=calib_kernel_step,--wrap=calib_pool_measure,--wrap=clock_gettime $^ $(PROGRAM_LIBS) -lsde -o $@

TEST_PROGRAMS += $(FED_REGUL)

# The accuracy suite's programs.
ACCURACY_FLAGS = $(REGUL_CPPFLAGS) $(WARNINGS) -O2 -g
ACCURACY_TOOLS := $(addprefix $(BUILD)/bench/,unseen_kernels region_timer.so print_estimates)

$(BUILD)/bench/unseen_kernels: bench/programs/unseen_kernels.c bench/programs/compute.h tests/cases/counters/fed_counter.h | $(AFTER_DEPS)
	@mkdir -p $(@D)
	gcc $(ACCURACY_FLAGS) -fopenmp $< -lsde -o $@

$(BUILD)/bench/region_timer.so: bench/programs/region_timer.c | $(AFTER_DEPS)
	@mkdir -p $(@D)
	gcc $(ACCURACY_FLAGS) -shared -fPIC $< -ldl -o $@

$(BUILD)/bench/print_estimates: $(BUILD)/obj/bench/programs/print_estimates.o $(ARCHIVES)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(REGUL_LDFLAGS) $(LDFLAGS) $^ $(PROGRAM_LIBS) -o $@

bench: $(FED_REGUL) $(ACCURACY_TOOLS)
