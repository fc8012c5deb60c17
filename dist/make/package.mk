# A .deb and an .rpm of all that `make install` installs.

# With no tag, the date of the commit makes each build an upgrade of the last.
VERSION ?= $(or $(patsubst v%,%,$(shell git describe --tags --exact-match 2>/dev/null)),0.0.$(or $(shell TZ=UTC git log -1 --format=%cd --date=format-local:%Y%m%d%H%M 2>/dev/null),0))
MAINTAINER ?= The ollie project
NFPM := go run github.com/goreleaser/nfpm/v2/cmd/nfpm@v2.47.0

.PHONY: package
package:
	rm -rf $(BUILD)/stage $(BUILD)/packages
	umask 022 && $(MAKE) install DESTDIR=$(BUILD)/stage PREFIX=/usr
	gzip -9n $(BUILD)/stage/usr/share/man/man1/*.1
	mkdir -p $(BUILD)/packages
	set -e; for format in deb rpm; do \
		VERSION='$(VERSION)' MAINTAINER='$(MAINTAINER)' ARCH=$$(go env GOARCH) \
		$(NFPM) package --config dist/nfpm.yaml --packager $$format --target $(BUILD)/packages; \
	done
