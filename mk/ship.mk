# What is installed beside the programs, and the targets uninstall and deb. Those two take whatever
# 'make install' writes, so a new file needs only its own install rule.

HEADERS := $(wildcard libregul/include/*.h)
TARGET = $(DESTDIR)$(PREFIX)
SYSTEM_UNITS ?= $(PREFIX)/lib/systemd/system

ifneq ($(and $(filter install uninstall,$(MAKECMDGOALS)),$(filter-out /%,$(firstword $(PREFIX)))),)
$(error PREFIX is '$(PREFIX)': expected an absolute path, such as "$$HOME/.local")
endif

space := $(subst ,, )
for_sed = $(subst &,\&,$(subst |,\|,$(subst \,\\,$(1))))
RPATH_FLAG := ,-rpath,$${libdir}
RPATH = $(if $(filter /usr,$(PREFIX)),,$(RPATH_FLAG))

# $(call fill_in,TEMPLATE,FILE,PREFIX as the file spells it)
fill_in = sed -e 's|@PREFIX@|$(call for_sed,$(3))|' -e 's|@VERSION@|$(VERSION)|' -e 's|@RPATH@|$(RPATH)|' \
	packaging/$(1).in | install -D -m 644 /dev/stdin '$(2)'

.PHONY: install-units install-manual install-development uninstall deb
install: install-units install-manual install-development

install-units:
	$(call fill_in,reguld.service,$(DESTDIR)$(SYSTEM_UNITS)/reguld.service,$(PREFIX))
	$(call fill_in,reguld-user.service,$(TARGET)/lib/systemd/user/reguld.service,$(PREFIX))

install-manual: $(PROGRAMS)
	$(if $(filter help2man,$(MISSING_PROGRAMS)),,packaging/manual/install $(BUILD)/bin '$(TARGET)/share/man')
	for page in $(wildcard README.md CONTRIBUTING.md docs/*); do \
		install -D -m 644 $$page '$(TARGET)/share/doc/regul/'$$page || exit; done
	install -D -m 644 packaging/completion.bash '$(TARGET)/share/bash-completion/completions/regul'
	ln -sf regul '$(TARGET)/share/bash-completion/completions/reguld'

install-development:
	for header in $(HEADERS); do install -D -m 644 -t '$(TARGET)/include' $$header || exit; done
	$(call fill_in,regul.pc,$(TARGET)/lib/pkgconfig/regul.pc,$(subst $(space),\ ,$(PREFIX)))

uninstall:
	+@packaging/uninstall '$(DESTDIR)' '$(PREFIX)' $(MAKE) -s

DEPS += $(filter deb,$(MAKECMDGOALS))

deb: all
	+@packaging/build-deb $(VERSION) $(BUILD) $(MAKE) -s
