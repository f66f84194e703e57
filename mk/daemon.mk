# What the daemon and its commands link. The linker leaves out whatever a program does not use.

PROGRAM_LIBS += -lhwloc
