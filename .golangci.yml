version: "2"

run:
  build-tags: [browser, install, llama]

linters:
  default: standard
  enable: [bodyclose, depguard, errorlint, misspell, nolintlint, revive, unconvert, unparam, usetesting]
  settings:
    depguard:
      rules:
        fastjson:
          files: ["$all", "!**/internal/fastjson/*"]
          deny:
            - pkg: github.com/goccy/go-json
              desc: use internal/fastjson, so that the library can be replaced in one place

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
