version: "2"
run:
  build-tags: [bench, evaltools, load, opa, stack]
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - gocritic
    - gosec
    - misspell
    - modernize
    - nilerr
    - noctx
    - nolintlint
    - revive
    - rowserrcheck
    - sqlclosecheck
    - unconvert
    - unparam
  settings:
    errcheck:
      check-type-assertions: true
    gosec:
      excludes:
        - G304 # the CLI reads the files that its user names
        - G703
    nolintlint:
      require-explanation: true
      require-specific: true
    depguard:
      rules:
        one-jose-package:
          files: ["!**/lib/document/jose.go"]
          deny:
            - pkg: github.com/lestrrat-go
              desc: jwx is used from lib/document/jose.go only
        strict-json:
          files: ["!$test"]
          deny:
            - pkg: encoding/json
              desc: it ignores case and keeps the last duplicate; use lib/document
  exclusions:
    presets: [std-error-handling]
    rules:
      - path: _test\.go
        linters: [gosec, noctx]
formatters:
  enable: [gofmt, goimports]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
