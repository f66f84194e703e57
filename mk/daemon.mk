# Where 'make deps' unpacks the programs that the daemon's tests use.

deps: export TOOLS := $(BUILD)/tools
