-- Ghost text for Neovim 0.12 or later. Save this as ~/.config/nvim/plugin/ollie.lua.
vim.lsp.config("ollie", { cmd = { "ollie", "lsp" }, root_markers = { ".git" } })
vim.lsp.enable("ollie")
vim.lsp.inline_completion.enable()

---@return string|nil keys to type in place of the suggestion
local function accept()
  if not vim.lsp.inline_completion.get() then
    return "<Tab>"
  end
end
vim.keymap.set("i", "<Tab>", accept, { expr = true, desc = "Accept ollie's suggestion" })
