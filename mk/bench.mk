# The demonstration and the benchmark. Choose with: make bench SUITES='programs phases' ROWS='sox|triad' ROUNDS=3

SUITES ?=
ROWS ?=
ROUNDS ?= 5
# The prefix of an installed DLB, to compare with.
DLB ?=

.PHONY: demo bench
demo: all
	@$(PYTHON) -B -m bench.demo --build '$(BUILD)'

bench: export BENCH_ROWS := $(value ROWS)
bench: export BENCH_DLB := $(DLB)
bench: all
	@$(PYTHON) -B -m bench.main --build '$(BUILD)' --rounds '$(ROUNDS)' --rows="$$BENCH_ROWS" $(SUITES)
