# The programs write traces. The preloaded library does not.
PROGRAM_LIBS += -lotf2
