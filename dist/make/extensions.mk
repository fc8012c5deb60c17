# The real MCP servers, language server and portal that the tests talk to.

TEST_NEEDS += node npm xdg-desktop-portal

.PHONY: extension-peers
test: extension-peers
extension-peers:
	@$(NEED) npm
	@e2e/testdata/extensions/peers >/dev/null
