name: ollie
version: ${VERSION}
version_schema: none
arch: ${ARCH}
maintainer: ${MAINTAINER}
section: devel
description: |
  AI agents for the Linux desktop
  A daemon on the session bus that keeps agent sessions and runs their tools
  in a sandbox, with a command line, a Plasma widget and a KRunner plugin.
contents:
  - { src: .build/stage/usr, dst: /usr, type: tree }
  # Debian's zsh does not look in site-functions.
  - { src: /usr/share/zsh/site-functions/_ollie, dst: /usr/share/zsh/vendor-completions/_ollie, type: symlink, packager: deb }
overrides:
  deb:
    depends: [bubblewrap (>= 0.8), ca-certificates, default-dbus-session-bus | dbus-session-bus]
    recommends: [fuse3, git, ripgrep]
    suggests: [plasma-workspace (>= 4:6.3), qml6-module-org-kde-syntaxhighlighting]
  rpm:
    depends: [bash, bubblewrap >= 0.8, ca-certificates, dbus]
    recommends: [fuse3, git-core, ripgrep]
    suggests: [plasma-workspace >= 6.3, kf6-syntax-highlighting]
