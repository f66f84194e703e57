# The memory-sampling API, and what 'regul mem' needs.

# Nothing in the library calls the API, so the linker must be told to keep it.
$(LIBRARY): private REGUL_LDFLAGS += -Wl,--undefined=regul_mem_open,--undefined=regul_traffic_open
