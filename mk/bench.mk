# The demonstration and the benchmark. Choose with: make bench SUITES='programs phases' ROWS='sox|triad' MINUTES=5

SUITES ?=
ROWS ?=
# The least number of rounds, and the time that each suite may then spend on narrowing its intervals.
ROUNDS ?= 6
MINUTES ?= 15
# The prefix of an installed DLB, to compare with.
DLB ?=
# A built LULESH, for the short suite.
LULESH ?=
# The folder for the field suite's conda-forge environments.
FIELD ?= $(BUILD)/field

.PHONY: demo bench field-deps
deps: $(if $(filter bench,$(DEPS)),field-deps)
field-deps:
	@packaging/install-field '$(FIELD)'

$(BUILD)/bench/print_ways: $(BUILD)/obj/bench/programs/print_ways.o $(call archive,report) $(call archive,libregul)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(REGUL_LDFLAGS) $(LDFLAGS) $^ $(PROGRAM_LIBS) -o $@

# The first Python that is recent enough runs the demonstration. Without one there is a shorter demonstration.
demo: all
	@for python in $(PYTHON) python3; do \
		! $$python -B -c 'import bench.demo' 2>/dev/null || exec $$python -B -m bench.demo --build '$(BUILD)'; done; \
	CC='$(CC)' bench/short-demo '$(BUILD)'

bench: export BENCH_ROWS := $(value ROWS)
bench: export BENCH_DLB := $(DLB)
bench: export BENCH_LULESH := $(LULESH)
bench: export BENCH_FIELD := $(abspath $(FIELD))
bench: all $(BUILD)/bench/print_ways
	@$(PYTHON) -B -m bench.main --build '$(BUILD)' --rounds '$(ROUNDS)' --minutes '$(MINUTES)' \
		--rows="$$BENCH_ROWS" $(SUITES)
