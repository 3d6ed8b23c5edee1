--- :checkhealth costline
local M = {}

local PATIENCE = 5000 -- Milliseconds.

function M.check()
  local health = vim.health
  health.start("costline")
  if vim.fn.has("nvim-0.10") == 0 then
    return health.error("Neovim 0.10 or later is needed")
  end
  local costline, server = require("costline"), require("costline.server")
  costline.ensure_setup()
  local command, missing = server.command()
  if not command then
    return health.error(missing, 'Or give its path: require("costline").setup({ cmd = { "/path/to/costline" } })')
  end
  health.ok("Program: " .. table.concat(command, " "))

  vim.wait(PATIENCE, function()
    return costline.get() ~= nil or server.problem ~= nil
  end)
  local info, status = server.info(), costline.get()
  if not info then
    return health.error(server.problem or "The server has not answered", {
      "Its error output is in Neovim's LSP log: :lua vim.cmd.edit(vim.lsp.log.get_filename())",
      "Run `costline doctor` in a terminal, then :Costline restart",
    })
  end
  health.ok("Server: version " .. info.version)
  if status and status.session then
    health.ok(("Chat: %s, %s"):format(status.session.agent, status.text))
  else
    health.info("No chat in " .. vim.fn.getcwd() .. " yet. `costline doctor` lists where chats are looked for.")
  end
  if not (vim.go.statusline:find("costline") or package.loaded["lualine.components.costline"]) then
    health.info("You have your own status line. To add the cost to it, see :help costline-statusline")
  end
end

return M
