# What the daemon and its commands link. The linker leaves out whatever a program does not use.

PROGRAM_LIBS += -lhwloc -lsqlite3 -lncursesw

install_unit = install -d '$(DESTDIR)$(PREFIX)/lib/systemd/$(2)' && \
	sed 's|@BIN@|$(PREFIX)/bin|' packaging/$(1).service.in > '$(DESTDIR)$(PREFIX)/lib/systemd/$(2)/reguld.service' && \
	chmod 644 '$(DESTDIR)$(PREFIX)/lib/systemd/$(2)/reguld.service'

.PHONY: install-units
install: install-units
install-units:
	$(call install_unit,reguld,system)
	$(call install_unit,reguld-user,user)

deps: export TOOLS := $(BUILD)/tools
