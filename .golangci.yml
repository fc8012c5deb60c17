version: "2"
run:
  build-tags: [bench, real, desktop]
  allow-parallel-runners: true
linters:
  default: standard
  enable: [depguard, errorlint, gocritic, misspell, nilerr, revive, unconvert, unparam]
  exclusions:
    presets: [std-error-handling]
  settings:
    staticcheck:
      # QF1008 would have cfg.Config for cfg.Paths.Config; ST1001 forbids the tests' dot import of the rig.
      checks: [all, -QF1008, -ST1001]
    revive:
      rules:
        - name: exported
          arguments: [disable-stuttering-check]
        - name: package-comments
        - name: context-as-argument
        - name: var-naming
        - name: receiver-naming
        - name: unused-parameter
    depguard:
      rules:
        runtime:
          files: ["**/runtime/**"]
          deny:
            - { pkg: github.com/godbus, desc: the runtime knows no bus }
            - { pkg: 9fans.net, desc: the runtime knows no 9P }
            - { pkg: ollie/cmd, desc: imports point toward the runtime }
            - { pkg: ollie/dbusapi, desc: imports point toward the runtime }
            - { pkg: ollie/fsapi, desc: imports point toward the runtime }
            - { pkg: ollie/notify, desc: imports point toward the runtime }
            - { pkg: ollie/persist, desc: imports point toward the runtime }
        dbusapi:
          files: ["**/dbusapi/**"]
          deny: [{ pkg: ollie/fsapi }, { pkg: ollie/notify }, { pkg: ollie/persist }, { pkg: ollie/cmd }]
        fsapi:
          files: ["**/fsapi/**"]
          deny: [{ pkg: ollie/dbusapi }, { pkg: ollie/notify }, { pkg: ollie/persist }, { pkg: ollie/cmd }]
        notify:
          files: ["**/notify/**"]
          deny: [{ pkg: ollie/dbusapi }, { pkg: ollie/fsapi }, { pkg: ollie/persist }, { pkg: ollie/cmd }]
        persist:
          files: ["**/persist/**"]
          deny: [{ pkg: ollie/dbusapi }, { pkg: ollie/fsapi }, { pkg: ollie/notify }, { pkg: ollie/cmd }]
formatters:
  enable: [gofmt]
