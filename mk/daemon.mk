# What the daemon and its commands link. The linker leaves out whatever a program does not use.

PROGRAM_LIBS += -lhwloc -lsqlite3 -lncursesw

deps: export TOOLS := $(BUILD)/tools
