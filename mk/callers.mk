# The library needs only libc at load, so ompt_tool/control/callers.c gets its unwinder from libgcc's archive.
$(LIBRARY): REGUL_LDFLAGS += -static-libgcc
