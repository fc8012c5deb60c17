# Manual pages and shell completions, made from the programs' own help.

BASH_COMPLETION := $(DATADIR)/bash-completion/completions/ollie
FISH_COMPLETION := $(DATADIR)/fish/vendor_completions.d/ollie.fish
ZSH_COMPLETION  ?= $(DATADIR)/zsh/site-functions/_ollie

# The last step of `make build`.
$(BUILD)/man/ollie.1: dist/man-pages $(wildcard cmd/*/*.go)
	rm -rf $(BUILD)/man
	dist/man-pages $(BUILD)/bin $(BUILD)/man

install:: build
	install -Dm 644 -t "$(DESTDIR)$(DATADIR)/man/man1" $(BUILD)/man/*.1
	$(BUILD)/bin/ollie completion bash | install -Dm 644 /dev/stdin "$(DESTDIR)$(BASH_COMPLETION)"
	$(BUILD)/bin/ollie completion fish | install -Dm 644 /dev/stdin "$(DESTDIR)$(FISH_COMPLETION)"
	$(BUILD)/bin/ollie completion zsh | install -Dm 644 /dev/stdin "$(DESTDIR)$(ZSH_COMPLETION)"

uninstall::
	rm -f "$(DESTDIR)$(DATADIR)/man/man1/"ollie*.1 "$(DESTDIR)$(BASH_COMPLETION)" "$(DESTDIR)$(FISH_COMPLETION)" "$(DESTDIR)$(ZSH_COMPLETION)"
