# Keeps the preloaded libraries from shrinking the room that dlopen has for libraries with initial-exec TLS.
#
# glibc lays out the TLS of the libraries that start with the program, adds a fixed surplus, and rounds the sum up to
# 64 bytes. dlopen may use the surplus and the rounding. So a preloaded library changes that room, by up to 63 bytes
# either way, unless its TLS is a multiple of 64 bytes and needs no more alignment than libc's, which is 8.
$(LIBRARY): mk/tls.ld
$(LIBRARY) $(MEMORY_PRELOAD): private REGUL_LDFLAGS += -Wl,-T,mk/tls.ld

# The vectorizer aligns variables to 16 bytes.
$(foreach folder,ompt_tool libregul memory/preload,$(BUILD)/obj/$(folder)/%.o): \
	REGUL_CFLAGS += -fno-tree-vectorize -fno-tree-slp-vectorize
