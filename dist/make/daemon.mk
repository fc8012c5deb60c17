# The programs, and what starts the daemon on the first call.

NAME := org.ollie.SessionManager
# systemd reads user units from share/ in a home, and from lib/ elsewhere.
UNITDIR ?= $(if $(filter /usr /usr/local,$(PREFIX)),$(PREFIX)/lib,$(DATADIR))/systemd/user

ACTIVATION := \
	$(DATADIR)/applications/$(NAME).desktop \
	$(DATADIR)/dbus-1/services/$(NAME).service \
	$(UNITDIR)/ollie.service
INTERFACES := $(notdir $(wildcard introspection/*.xml))

install:: build
	install -d "$(DESTDIR)$(BINDIR)" "$(DESTDIR)$(DATADIR)/dbus-1/interfaces"
	install -m 755 $(addprefix $(BUILD)/bin/,$(PROGRAMS)) "$(DESTDIR)$(BINDIR)"
	install -m 644 $(addprefix introspection/,$(INTERFACES)) "$(DESTDIR)$(DATADIR)/dbus-1/interfaces"
	@set -e; for file in $(ACTIVATION); do \
		echo "install $(DESTDIR)$$file"; \
		sed 's|@BINDIR@|$(BINDIR)|' "dist/activation/$${file##*/}" | install -Dm 644 /dev/stdin "$(DESTDIR)$$file"; \
	done
	@test -n "$(DESTDIR)" || dist/activation/reload

uninstall::
	rm -f $(addprefix $(DESTDIR)$(BINDIR)/,$(PROGRAMS)) $(addprefix $(DESTDIR),$(ACTIVATION)) \
		$(addprefix $(DESTDIR)$(DATADIR)/dbus-1/interfaces/,$(INTERFACES))
	@test -n "$(DESTDIR)" || dist/activation/reload

LINT_NEEDS += desktop-file-validate
lint::
	desktop-file-validate dist/activation/$(NAME).desktop
