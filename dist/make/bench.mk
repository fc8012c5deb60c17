# The benchmarks. They run in a network namespace that has only a loopback, so
# that no peer can call home.

PEERS ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/ollie-bench-peers

.PHONY: bench bench-peers

bench: build
	@$(NEED) bwrap dbus-daemon git rg ip $(BENCH_NEEDS)
	OLLIE_TEST_BIN=$(BUILD)/bin OLLIE_BENCH_PEERS="$(PEERS)" go test -tags=bench -count=1 -timeout=60m -v \
		-exec="'$(CURDIR)/e2e/bench/offline'" $(TESTFLAGS) ./e2e/bench

bench-peers:
	@$(NEED) npm
	npm install --ignore-scripts --no-audit --no-fund --prefix "$(PEERS)" @openai/codex opencode-ai
