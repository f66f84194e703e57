# Runs the tests again under AddressSanitizer and UndefinedBehaviorSanitizer. TESTS chooses some.
# Without TESTS it also runs 'make races', which uses ThreadSanitizer.

SANITIZED := $(abspath $(BUILD))/sanitize
SANITIZE_CFLAGS := -O1 -g -fno-omit-frame-pointer -fsanitize=address,undefined -fno-sanitize-recover=all
SANITIZE_SETTINGS := BUILD=$(SANITIZED) CFLAGS='$(SANITIZE_CFLAGS)' MPICC= LIBRARY=$(SANITIZED)/lib/libregul-asan.so \
	MEMORY_PRELOAD=$(SANITIZED)/obj/unused.so EMPTY_CALLS=$(SANITIZED)/obj/unused

# AddressSanitizer must be a program's first library, and it rules carry out. So the libraries that regul preloads, and
# the program that times them, are built only to trap on undefined behaviour. libregul-asan.so has both sanitizers.
TRAP_CFLAGS := -O1 -g -fsanitize=undefined -fsanitize-undefined-trap-on-error
TRAPPING := LIBRARY=$(SANITIZED)/lib/libregul.so MEMORY_PRELOAD=$(SANITIZED)/lib/regul/libregul-mem.so \
	EMPTY_CALLS=$(SANITIZED)/lib/regul/empty-calls

# Reports go to files, so that one from a daemon or a helper fails the run even if no test looks at it. SIGBUS is left
# alone, because it is the expected end of the child in which 'regul enable' tries a truncated library.
SANITIZE_OPTIONS := ASAN_OPTIONS=log_path=$(SANITIZED)/reports/asan:verify_asan_link_order=0:handle_sigbus=0 \
	LSAN_OPTIONS=suppressions=$(abspath tests/leaks.txt):print_suppressions=0 \
	UBSAN_OPTIONS=log_path=$(SANITIZED)/reports/ubsan:print_stacktrace=1

# The test files to leave out, and one test. They test the preloaded library or no C at all, or they count page faults,
# which the sanitizer adds to.
UNSANITIZED := balance bench bench_field binding causes clusters constructs deciding failing_calls guards handover hosts \
	install layers limits manual mpi old_glibc old_kernel random_surroundings record_limits runtimes sandboxes \
	scheduling sensor suite surroundings thread_dependence
UNSANITIZED_TEST := tests/calib/test_hybrid.py::test_a_software_event_counts_on_both_kinds

# The test programs that do not link regul are the same as for 'make test', and so are the tools of 'make deps'.
SHARED_WITH_TEST := TEST_CASES=$(abspath $(BUILD))/tests/cases PATH="$$PATH:$(abspath $(BUILD))/tools"

.PHONY: sanitize sanitized-build
sanitized-build: | $(AFTER_DEPS)
	@$(MAKE) BUILD=$(SANITIZED)/trap CFLAGS='$(TRAP_CFLAGS)' $(TRAPPING) $(filter /%,$(subst =, ,$(TRAPPING)))
	@$(MAKE) $(SANITIZE_SETTINGS) all unit-tests

sanitize: sanitized-build
	@rm -rf $(SANITIZED)/reports && mkdir -m 1777 $(SANITIZED)/reports
	@$(SANITIZE_OPTIONS) $(SHARED_WITH_TEST) TEST_SANITIZED=1 $(MAKE) $(SANITIZE_SETTINGS) test \
		TESTS='$(or $(TESTS),$(UNSANITIZED:%=--ignore-glob=*/test_%.py) --deselect=$(UNSANITIZED_TEST))'; \
	status=$$?; find $(SANITIZED)/reports -type f -exec cat {} + | grep '' && status=1; \
	$(if $(TESTS),,$(MAKE) races || status=1;) exit $$status

# ThreadSanitizer needs a build of its own, of only the code that has threads. It ignores fences, and GCC warns of each.
# One detour is left out of this build, and so is unused.
RACES := $(abspath $(BUILD))/races
RACES_CFLAGS := -O1 -g -fsanitize=thread -Wno-tsan -Wno-unused-function

.PHONY: races races-build
races-build: | $(AFTER_DEPS)
	@$(MAKE) BUILD=$(RACES) CFLAGS='$(RACES_CFLAGS)' \
		$(addprefix $(RACES)/,lib/libregul.so bin/reguld obj/calib/worker_pool.o obj/calib/kernels.o)

races: all races-build
	@TEST_BUILD=$(abspath $(BUILD)) $(PYTHON) -B -m pytest -q -n $(WORKERS) tests/races.py
