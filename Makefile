# `make run` and `make test` install what they need, and say so.

PREFIX  ?= $(HOME)/.local
BINDIR  ?= $(PREFIX)/bin
DATADIR ?= $(PREFIX)/share

# Make would take such a path for two, and uninstall would remove the wrong file.
ifneq ($(and $(filter install uninstall,$(MAKECMDGOALS)),$(word 2,x$(DESTDIR)$(PREFIX)$(BINDIR)$(DATADIR)$(UNITDIR)x)),)
$(error PREFIX, BINDIR, DATADIR and DESTDIR cannot hold a space; name a symlink to the directory instead)
endif

BUILD    := .build
PROGRAMS := $(filter-out internal,$(notdir $(wildcard cmd/*)))
NEED     := dist/need

# Each file in dist/make adds one part of the product: to these lists, and to
# the targets install, uninstall and lint, which may have many rules.
TEST_NEEDS := bwrap dbus-daemon gdbus busctl git cc dunst Xvfb tmux npm cargo pytest
LINT_NEEDS := shellcheck
SCRIPTS     = $(shell git grep -lE '^.!.*(/| )(ba)?sh$$' -- ':!*.go' ':!*.md' ':!*.txtar')

.PHONY: build test soak lint install uninstall install-data clean

build:
	@$(NEED) go
	@CGO_ENABLED=0 go build -ldflags='-s -w -X main.version=$(VERSION)' -o $(BUILD)/bin/ ./cmd/...
	@$(MAKE) -s $(BUILD)/man/ollie.1

include $(wildcard dist/make/*.mk)

# The end-to-end tests drive programs that are built with the race detector too.
test: build
	@$(NEED) $(TEST_NEEDS)
	go build -race -o $(BUILD)/race/ ./cmd/...
	OLLIE_TEST_BIN=$(BUILD)/race go test -race -count=1 -parallel=6 -timeout=15m $(TESTFLAGS) ./...

soak:
	OLLIE_SOAK=1 $(MAKE) test TESTFLAGS='-run TestSoak'

lint::
	@$(NEED) $(LINT_NEEDS) golangci-lint
	go vet -tags=bench,real,desktop ./...
	PATH="$$PATH:$$(go env GOPATH)/bin" golangci-lint run
	shellcheck $(SCRIPTS)

install-data: build
	$(BUILD)/bin/ollie install-data

clean:
	rm -rf $(BUILD)
