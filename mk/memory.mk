# The memory-sampling API, and what 'regul mem' needs.

# Nothing in the library calls the API, so the linker must be told to keep it.
$(LIBRARY): private REGUL_LDFLAGS += -Wl,--undefined=regul_mem_open,--undefined=regul_traffic_open

MEMORY_PRELOAD := $(BUILD)/lib/regul/libregul-mem.so

$(MEMORY_PRELOAD): $(call objects,memory/preload)
	@mkdir -p $(@D)
	$(CC) -shared $(CFLAGS) $(REGUL_LDFLAGS) $(LDFLAGS) -static-libgcc -Wl,--exclude-libs=ALL,-z,nodelete $^ -ldl -o $@

all: $(MEMORY_PRELOAD)

.PHONY: install-memory
install: install-memory
install-memory: $(MEMORY_PRELOAD)
	install -D -m 644 -t '$(DESTDIR)$(PREFIX)/lib/regul' $<
	install -D -m 644 -t '$(DESTDIR)$(PREFIX)/share/doc/regul/examples' $(wildcard examples/*.c)
