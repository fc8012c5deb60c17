# The Plasma widget, the KRunner plugin and the icon.

WIDGET  := $(DATADIR)/plasma/plasmoids/org.ollie.widget
KRUNNER := $(DATADIR)/krunner/dbusplugins/org.ollie.krunner.desktop
ICONS   := $(DATADIR)/icons/hicolor/scalable/apps

install::
	rm -rf "$(DESTDIR)$(WIDGET)"
	find dist/plasma/widget -type f -printf '%P\n' | xargs -I{} install -Dm 644 dist/plasma/widget/{} "$(DESTDIR)$(WIDGET)/{}"
	install -Dm 644 dist/plasma/$(notdir $(KRUNNER)) "$(DESTDIR)$(KRUNNER)"
	install -Dm 644 -t "$(DESTDIR)$(ICONS)" dist/plasma/*.svg

uninstall::
	rm -rf "$(DESTDIR)$(WIDGET)" "$(DESTDIR)$(KRUNNER)" "$(DESTDIR)$(ICONS)"/org.ollie.SessionManager*.svg

lint::
	desktop-file-validate dist/plasma/*.desktop

# Debian systems to test in: forky has the newest Plasma, trixie has 6.3, and base has no desktop.
ROOTS ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/ollie-test-roots
PLASMA_PACKAGES := plasma-workspace plasma-desktop breeze breeze-icon-theme qt6-declarative-dev-tools \
	qml6-module-org-kde-syntaxhighlighting dbus-daemon fonts-noto-core fonts-hack
IN_PLASMA = bwrap --ro-bind "$(ROOTS)/forky" / --dev /dev --proc /proc --tmpfs /tmp --ro-bind dist/plasma /mnt --chdir /mnt \
	--clearenv --setenv LANG C.UTF-8 --setenv HOME /tmp --setenv QT_QPA_PLATFORM offscreen

.PHONY: roots test-qml test-desktop test-broker messages

roots:
	dist/plasma/make-root "$(ROOTS)/forky" forky $(PLASMA_PACKAGES)
	dist/plasma/make-root "$(ROOTS)/trixie" trixie $(PLASMA_PACKAGES)
	dist/plasma/make-root "$(ROOTS)/base" trixie

test-qml: roots
	@$(NEED) bwrap
	$(IN_PLASMA) /bin/sh -c '/usr/lib/qt6/bin/qmllint --max-warnings 0 widget/contents/ui/*.qml widget/contents/ui/*.js'
	$(IN_PLASMA) /usr/lib/qt6/bin/qmltestrunner -input tests

test-desktop: build test-qml
	@$(NEED) dbus-daemon git Xvfb xdotool xclip openbox import rpm
	OLLIE_TEST_BIN=$(BUILD)/bin OLLIE_TEST_ROOTS="$(ROOTS)" go test -tags=desktop -count=1 -parallel=2 -timeout=30m $(TESTFLAGS) ./e2e/desktop

# dbus-broker activates services only through systemd, which the rig does not run.
test-broker: build
	@$(NEED) $(TEST_NEEDS) dbus-broker
	OLLIE_TEST_BIN=$(BUILD)/bin OLLIE_TEST_BUS=dbus-broker go test -count=1 -parallel=6 -skip='^TestActivation$$' $(TESTFLAGS) ./e2e

messages:
	@$(NEED) xgettext
	mkdir -p $(BUILD)
	xgettext --from-code=UTF-8 --language=JavaScript -ki18n:1 -ki18nc:1c,2 -ki18np:1,2 \
		-o $(BUILD)/plasma_applet_org.ollie.widget.pot dist/plasma/widget/contents/ui/*.qml
