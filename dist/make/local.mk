# Running from the checkout, with a real model.

.PHONY: run test-real

# The prompt is text: make must expand nothing in it, and no shell sees it.
unexport PROMPT
run: export OLLIE_RUN_PROMPT := $(value PROMPT)
run: build
	@$(NEED) bwrap dbus-run-session curl
	@dist/local/run $(BUILD)/bin

# TestCompletionQuality takes a quarter of an hour, so it runs only if TESTFLAGS names it.
SKIP_REAL = $(if $(findstring CompletionQuality,$(TESTFLAGS)),,-skip TestCompletionQuality)

test-real: build
	@$(NEED) bwrap dbus-daemon curl
	OLLIE_TEST_BIN=$(BUILD)/bin go test -tags=real -count=1 -timeout=60m -v $(SKIP_REAL) $(TESTFLAGS) ./e2e/real
