version: "2"

run:
  allow-parallel-runners: true

linters:
  default: standard
  enable:
    - depguard
    - errorlint
    - misspell
    - revive
    - unconvert
  settings:
    # The floors of docs/architecture.md.
    depguard:
      rules:
        # Words know the standard library.
        words:
          list-mode: strict
          files: ["${base-path}/envelope/**", "${base-path}/usage/**", "${base-path}/ephemeral/**", "${base-path}/buffer/**", "${base-path}/receipt/**", "${base-path}/redact/**", "${base-path}/internal/jsontext/**", "!$test"]
          allow:
            - $gostd
            - github.com/steno/steno/envelope
            - github.com/steno/steno/usage
            - github.com/steno/steno/internal/jsontext
        # The pipeline knows envelopes, and no agent.
        pipeline:
          list-mode: strict
          files: ["${base-path}/internal/pipeline/**", "${base-path}/internal/ledger/**", "${base-path}/internal/keys/**", "${base-path}/internal/standing/**", "${base-path}/transcript/**", "!$test"]
          allow:
            - $gostd
            - github.com/steno/steno/envelope
            - github.com/steno/steno/usage
            - github.com/steno/steno/internal/jsontext
            - github.com/steno/steno/buffer
            - github.com/steno/steno/redact
            - github.com/steno/steno/internal/keys
            - github.com/steno/steno/internal/ledger
            - github.com/steno/steno/internal/pipeline
            - github.com/steno/steno/internal/standing
        # An agent knows no store and no follower.
        agents:
          files: ["${base-path}/agent/**", "${base-path}/mapper/**", "${base-path}/appserver/**", "${base-path}/rollout/**", "${base-path}/internal/codex/**", "${base-path}/kimi/**", "${base-path}/claude/**", "!$test"]
          deny:
            - {pkg: github.com/steno/steno/store, desc: an agent only appends}
            - {pkg: github.com/steno/steno/forward, desc: an agent only appends}
            - {pkg: github.com/steno/steno/feed, desc: an agent only appends}
            - {pkg: github.com/steno/steno/report, desc: an agent only appends}
            - {pkg: github.com/steno/steno/watch, desc: an agent only appends}
        # No agent knows another.
        codex:
          files: ["${base-path}/agent/**", "${base-path}/mapper/**", "${base-path}/appserver/**", "${base-path}/rollout/**", "${base-path}/internal/codex/**", "!$test"]
          deny:
            - {pkg: github.com/steno/steno/kimi, desc: another agent}
            - {pkg: github.com/steno/steno/claude, desc: another agent}
        # Nor do the seams know one.
        others:
          files: ["${base-path}/agent/**", "${base-path}/kimi/**", "${base-path}/claude/**", "!$test"]
          deny:
            - {pkg: github.com/steno/steno/mapper, desc: another agent}
            - {pkg: github.com/steno/steno/appserver, desc: another agent}
            - {pkg: github.com/steno/steno/rollout, desc: another agent}
            - {pkg: github.com/steno/steno/internal/codex, desc: another agent}
        # A store and its followers know no agent.
        log-and-followers:
          files: ["${base-path}/store/**", "${base-path}/forward/**", "${base-path}/ingest/**", "${base-path}/access/**", "${base-path}/otel/**", "${base-path}/feed/**", "${base-path}/report/**", "${base-path}/prices/**", "${base-path}/watch/**", "!$test"]
          deny:
            - {pkg: github.com/steno/steno/mapper, desc: an agent}
            - {pkg: github.com/steno/steno/appserver, desc: an agent}
            - {pkg: github.com/steno/steno/rollout, desc: an agent}
            - {pkg: github.com/steno/steno/internal/codex, desc: an agent}
            - {pkg: github.com/steno/steno/kimi, desc: an agent}
            - {pkg: github.com/steno/steno/claude, desc: an agent}
    revive:
      rules:
        - name: exported
        - name: package-comments
        - name: error-return
        - name: receiver-naming
  exclusions:
    presets:
      - std-error-handling

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
