# The real MCP servers and language server that the tests talk to.

TEST_NEEDS += node npm

.PHONY: extension-peers
test: extension-peers
extension-peers:
	@$(NEED) npm
	@e2e/testdata/extensions/peers >/dev/null
