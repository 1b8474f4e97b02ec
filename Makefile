# The tools are installed into .tools, which ./... passes over because of its dot.
# internal/testenv names the same versions of the agents.
CLAUDE_VERSION        := 2.1.358
CODEX_VERSIONS        := 0.147.0 0.177.3
KIMI_VERSIONS         := 0.27.0 0.28.0 2.1.0
CCUSAGE_VERSION       := 20.0.24
GITLEAKS_VERSION      := v8.30.1
GOLANGCI_LINT_VERSION := v2.15.0
NATS_SERVER_VERSION   := v2.15.3
TYPESCRIPT_VERSION    := 7.1.2

CLAUDE        := .tools/claude-$(CLAUDE_VERSION)/.installed
CODEX         := $(CODEX_VERSIONS:%=.tools/codex-%/.installed)
KIMI          := $(KIMI_VERSIONS:%=.tools/kimi-%/.installed)
DOTNET        := .tools/dotnet/lib/dotnet/dotnet
HUB           := .tools/hub/hub.dll
OTLP_RECEIVER := .tools/bin/otlp-receiver
NODE          := .tools/node/bin/node
GOLANGCI_LINT := .tools/bin/.golangci-lint-$(GOLANGCI_LINT_VERSION).installed
NATS_SERVER   := .tools/bin/.nats-server-$(NATS_SERVER_VERSION).installed
TSC           := .tools/typescript-$(TYPESCRIPT_VERSION)/node_modules/.bin/tsc

.PHONY: test bench lint cross api prices yardstick tools chromium firefox schemas fuzz soak

# test runs every check. No test is skipped for want of a tool, and none comes
# from Go's cache, which does not see the programs that tests start.
test: tools lint cross
	STENO_INTEGRATION=1 go test -race -count=1 ./...

# bench prints the figures of docs/performance.md. It wants a quiet machine.
# PARTS="answers tenfold" runs only the comparison with ccusage.
CCUSAGE := .tools/ccusage/.$(CCUSAGE_VERSION).installed
bench: $(CODEX) $(CCUSAGE)
	go run ./internal/testkit/bench $(PARTS)

# Its launcher makes the native program executable.
$(CCUSAGE):
	mkdir -p $(@D)
	npm install --prefix $(@D) --save-exact --ignore-scripts --no-audit --no-fund ccusage@$(CCUSAGE_VERSION)
	$(@D)/node_modules/.bin/ccusage --version
	touch $@

lint: $(GOLANGCI_LINT) $(TSC)
	go vet ./...
	.tools/bin/golangci-lint run ./...
	$(TSC) --noEmit --project feed/internal/viewer
	go mod tidy -diff

# fuzz runs each fuzz target in turn. An input that fails is saved as a seed.
FUZZTIME ?= 10m
fuzz:
	set -e; for package in $$(go list ./...); do \
		for target in $$(go test -list '^Fuzz' $$package | grep '^Fuzz'); do \
			go test $$package -run '^$$' -fuzz "^$$target\$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 20x; \
		done; \
	done

STENO_SOAK ?= 10m
soak: $(CODEX)
	STENO_INTEGRATION=1 STENO_SOAK=$(STENO_SOAK) go test -v -count=1 -timeout 0 ./internal/testkit/soak

# cross builds for the systems that no test runs on.
cross:
	GOOS=darwin GOARCH=arm64 go build ./...
	GOOS=windows GOARCH=amd64 go build ./...

# api rewrites api.txt, the listing of the exported API that a test holds the code to.
api:
	STENO_UPDATE=1 go test -count=1 ./internal/testkit/apilist

# prices refreshes the built-in prices.
PRICES := @pydantic/genai-prices
prices:
	npm install --prefix .tools/prices --ignore-scripts --no-audit --no-fund $(PRICES)@latest
	set -e; folder="$(CURDIR)/.tools/prices/node_modules/$(PRICES)"; \
	day=$$(npm view $(PRICES) time version --json | node -p 'const v = JSON.parse(fs.readFileSync(0)); v.time[v.version].slice(0, 10)'); \
	node prices/refresh.mjs "$$folder" "$$day" >.tools/prices/builtin.json; \
	cp .tools/prices/builtin.json prices/builtin.json; \
	cp "$$folder/LICENSE" prices/builtin.LICENSE

# yardstick prints the figures of docs/redaction.md.
GITLEAKS := github.com/zricethezav/gitleaks/v8@$(GITLEAKS_VERSION)
yardstick:
	GOBIN="$(CURDIR)/.tools/bin" go install $(GITLEAKS)
	STENO_GITLEAKS="$(CURDIR)/.tools/bin/gitleaks" STENO_GITLEAKS_RULES="$$(go list -m -f '{{.Dir}}' $(GITLEAKS))/config/gitleaks.toml" \
		go test ./redact -run '^$$' -bench Gitleaks -benchtime 1x

tools: $(CLAUDE) $(CODEX) $(KIMI) $(GOLANGCI_LINT) $(NATS_SERVER) $(TSC) $(HUB) $(OTLP_RECEIVER) chromium firefox

# npm succeeds even if it fails to fetch the native binary, which is an optional
# dependency, so Codex has to run before it counts as installed.
.tools/codex-%/.installed:
	mkdir -p $(@D)/home
	npm install --prefix $(@D) --save-exact --ignore-scripts --no-audit --no-fund @openai/codex@$*
	CODEX_HOME="$(CURDIR)/$(@D)/home" $(@D)/node_modules/.bin/codex --version
	touch $@

# Claude Code's native binary is an optional dependency too.
$(CLAUDE):
	mkdir -p $(@D)/home
	npm install --prefix $(@D) --save-exact --ignore-scripts --no-audit --no-fund @anthropic-ai/claude-code@$(CLAUDE_VERSION)
	env -i HOME="$(CURDIR)/$(@D)/home" $$(ls $(@D)/node_modules/@anthropic-ai/claude-code-*/claude | head -1) --version
	touch $@

.tools/kimi-%/.installed: | $(NODE)
	mkdir -p $(@D)
	PATH="$(CURDIR)/$(dir $(NODE)):$$PATH" \
		npm install --prefix $(@D) --save-exact --ignore-scripts --omit=optional --no-audit --no-fund @moonshot-ai/kimi-code@$*
	touch $@

# Kimi Code needs Node.js 22.19 or later. $(NODE) is a link to the machine's own
# if that will do, and otherwise comes from conda-forge.
NODE_WILL_DO := -e 'const [a, b] = process.versions.node.split("."); process.exit(a * 1000 + +b >= 22019 ? 0 : 1)'

$(NODE):
	rm -rf .tools/node
	@if node $(NODE_WILL_DO) 2>/dev/null; then \
		mkdir -p $(@D) && ln -s "$$(node -p process.execPath)" $@; \
	elif command -v micromamba >/dev/null; then \
		micromamba create --yes --quiet --root-prefix "$(CURDIR)/.tools/mamba" --prefix "$(CURDIR)/.tools/node" \
			--override-channels --channel conda-forge 'nodejs>=22.19,<23'; \
	else \
		echo "Kimi Code's tests need Node.js 22.19 or later. Install it, or install micromamba, which fetches it." >&2; \
		exit 1; \
	fi
	$@ $(NODE_WILL_DO)

$(GOLANGCI_LINT):
	GOBIN="$(CURDIR)/$(@D)" go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_LINT_VERSION)
	rm -f $(@D)/.golangci-lint-*.installed
	touch $@

$(NATS_SERVER):
	GOBIN="$(CURDIR)/$(@D)" go install github.com/nats-io/nats-server/v2@$(NATS_SERVER_VERSION)
	rm -f $(@D)/.nats-server-*.installed
	touch $@

$(TSC):
	mkdir -p .tools/typescript-$(TYPESCRIPT_VERSION)
	npm install --prefix .tools/typescript-$(TYPESCRIPT_VERSION) --save-exact --ignore-scripts --no-audit --no-fund typescript@$(TYPESCRIPT_VERSION)

# Capacitor's stand-in is a real ASP.NET Core hub. $(DOTNET) is a link to the machine's own
# .NET 10 SDK if it has one, and otherwise comes from conda-forge.
$(DOTNET):
	@if dotnet --list-sdks 2>/dev/null | grep -q '^10\.'; then \
		mkdir -p $(@D) && ln -s "$$(command -v dotnet)" $@; \
	elif command -v micromamba >/dev/null; then \
		micromamba create --yes --quiet --root-prefix "$(CURDIR)/.tools/mamba" --prefix "$(CURDIR)/.tools/dotnet" \
			--override-channels --channel conda-forge 'dotnet>=10,<11'; \
	else \
		echo "Capacitor's tests need the .NET 10 SDK. Install it, or install micromamba, which fetches it." >&2; \
		exit 1; \
	fi

# The hub needs no package, so its only source of packages is an empty folder.
$(HUB): $(wildcard forward/capacitor/testdata/hub/*) | $(DOTNET)
	mkdir -p $(@D)/home/packages
	HOME="$(CURDIR)/$(@D)/home" DOTNET_CLI_TELEMETRY_OPTOUT=1 DOTNET_NOLOGO=1 DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1 \
		$(DOTNET) build forward/capacitor/testdata/hub --configuration Release --disable-build-servers \
		--source "$(CURDIR)/$(@D)/home/packages" --artifacts-path "$(CURDIR)/$(@D)/build" --output "$(CURDIR)/$(@D)"
	touch $@

$(OTLP_RECEIVER): $(wildcard otel/testdata/receiver/*)
	go build -C otel/testdata/receiver -buildvcs=false -o "$(CURDIR)/$@"

# The viewer's tests drive the machine's own browsers. internal/testkit/testenv looks for
# the same names. The arguments are a variable, Debian's package and other names.
define browser
	@for name in "$$$(1)" $(2) $(3); do \
		command -v "$$name" >/dev/null && exit 0; \
	done; \
	if [ "$$(id -u)" != 0 ]; then sudo="sudo -n"; fi; \
	command -v apt-get >/dev/null && $$sudo apt-get update -qq && \
		$$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes --no-install-recommends $(2) && exit 0; \
	echo "The viewer's tests need $@. Install it, or set $(1) to its path." >&2; \
	exit 1
endef

chromium:
	$(call browser,STENO_CHROMIUM,chromium,chromium-browser google-chrome)

firefox:
	$(call browser,STENO_FIREFOX,firefox-esr,firefox)

# schemas regenerates the pinned protocol schemas. One file has every definition.
schemas: $(CODEX)
	set -e; for version in $(CODEX_VERSIONS); do \
		codex="$(CURDIR)/.tools/codex-$$version"; \
		rm -rf "$$codex/schema"; \
		mkdir -p "$$codex/home" schema/codex-$${version%.*}; \
		env -i PATH="$$PATH" HOME="$$codex/home" CODEX_HOME="$$codex/home" \
			"$$codex/node_modules/.bin/codex" app-server generate-json-schema --experimental --out "$$codex/schema"; \
		cp "$$codex/schema/codex_app_server_protocol.schemas.json" schema/codex-$${version%.*}; \
	done
