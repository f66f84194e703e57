# The demonstration and the benchmark. Choose with: make bench SUITES='programs phases' ROWS='sox|triad' ROUNDS=3

SUITES ?=
ROWS ?=
ROUNDS ?= 5

.PHONY: demo bench
demo: all
	@$(PYTHON) -B -m bench.demo --build '$(BUILD)'

bench: export BENCH_ROWS := $(value ROWS)
bench: all
	@$(PYTHON) -B -m bench.main --build '$(BUILD)' --rounds '$(ROUNDS)' --rows="$$BENCH_ROWS" $(SUITES)
