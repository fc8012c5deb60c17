# The set-up for editors, and the real clients that test it.

EDITORS := $(notdir $(wildcard dist/editors/*))

install::
	install -Dm 644 -t "$(DESTDIR)$(DATADIR)/doc/ollie/editors" $(addprefix dist/editors/,$(EDITORS))

uninstall::
	rm -f $(addprefix $(DESTDIR)$(DATADIR)/doc/ollie/editors/,$(EDITORS))

.PHONY: editor-clients
test: editor-clients
editor-clients:
	@$(NEED) python3
	@e2e/testdata/editors/clients >/dev/null
