-- Types in a real Neovim, waits for ghost text, accepts it with Tab and saves.
local nvim = vim.fn.jobstart({ vim.v.progpath, "--embed", "--headless", "--clean", "-u", arg[1], arg[2] }, { rpc = true })

local function await(what, code)
  local value
  assert(vim.wait(60000, function()
    value = vim.rpcrequest(nvim, "nvim_exec_lua", code, {})
    return value ~= vim.NIL and value ~= false
  end, 10), "gave up waiting for " .. what)
  return value
end

await("the server", "local c = vim.lsp.get_clients({ bufnr = 0 })[1]; return c ~= nil and c.initialized == true")
vim.rpcrequest(nvim, "nvim_input", arg[3])
io.write(await("ghost text", [[
  local mark = vim.api.nvim_buf_get_extmarks(0, -1, 0, -1, { details = true, type = "virt_text" })[1]
  return mark and mark[4].virt_text[1][1]
]]))
local tick = await("the buffer", "return vim.b.changedtick")
vim.rpcrequest(nvim, "nvim_input", "<Tab>")
await("the text", "return vim.b.changedtick > " .. tick)
vim.rpcrequest(nvim, "nvim_command", "write")
vim.fn.jobstop(nvim)
