# The preloaded library may need only libc, and inih's options are global, so it holds a private copy.

ifeq ($(filter inih,$(MISSING_LIBRARIES)),)
$(LIBRARY): private REGUL_LDFLAGS += -Wl,--undefined=ini_parse_stream,--exclude-libs=libinih.a -l:libinih.a
endif
