# Runs the tests again under AddressSanitizer and UndefinedBehaviorSanitizer. TESTS chooses some.

SANITIZED := $(abspath $(BUILD))/sanitize
SANITIZE_CFLAGS := -O1 -g -fno-omit-frame-pointer -fsanitize=address,undefined -fno-sanitize-recover=all

# AddressSanitizer must be a program's first library, and it bars carry. So the library that 'regul run' preloads
# only traps on undefined behaviour, and a second build of it has both sanitizers.
TRAP_CFLAGS := -O1 -g -fsanitize=undefined -fsanitize-undefined-trap-on-error

# Reports go to files, so that one from a daemon or a helper fails the run even if no test looks at it.
SANITIZE_OPTIONS := ASAN_OPTIONS=log_path=$(SANITIZED)/reports/asan:verify_asan_link_order=0 \
	UBSAN_OPTIONS=log_path=$(SANITIZED)/reports/ubsan:print_stacktrace=1
UNSANITIZED := bench constructs hosts surroundings handover install mpi clusters

.PHONY: sanitize sanitized-build
sanitized-build: | $(AFTER_DEPS)
	@$(MAKE) BUILD=$(SANITIZED)/trap CFLAGS='$(TRAP_CFLAGS)' LIBRARY=$(SANITIZED)/lib/libregul.so \
		$(SANITIZED)/lib/libregul.so
	@$(MAKE) BUILD=$(SANITIZED) CFLAGS='$(SANITIZE_CFLAGS)' LIBRARY=$(SANITIZED)/lib/libregul-asan.so MPICC= \
		all unit-tests

sanitize: sanitized-build
	@rm -rf $(SANITIZED)/reports && mkdir -m 1777 $(SANITIZED)/reports
	@$(SANITIZE_OPTIONS) TEST_SANITIZED=1 $(MAKE) BUILD=$(SANITIZED) CFLAGS='$(SANITIZE_CFLAGS)' \
		LIBRARY=$(SANITIZED)/lib/libregul-asan.so MPICC= test \
		TESTS='$(or $(TESTS),$(UNSANITIZED:%=--ignore=tests/test_%.py))'; \
	status=$$?; find $(SANITIZED)/reports -type f -exec cat {} + | grep '' && status=1; exit $$status
