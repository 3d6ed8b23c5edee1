--- The plugin's public functions. See :help costline.
local chat = require("costline.chat")
local paint = require("costline.paint")
local server = require("costline.server")
local statusline = require("costline.statusline")

local M = {}

---@class costline.Options
---@field cmd string[]? The command that runs costline, without `serve`.
---@field statusline boolean? Whether to add the status to Neovim's default status line. True by default.

---@type costline.Options?
local options

--- Starts the server. Calling it again applies the new options.
---@param given costline.Options?
function M.setup(given)
  given = given or {}
  assert(given.cmd == nil or (vim.islist(given.cmd) and given.cmd[1]), "costline: cmd must be a list of strings")
  options = given
  local group = vim.api.nvim_create_augroup("costline", {})
  local handlers = { DirChanged = chat.follow_folder, ColorScheme = paint.define_highlights, VimLeavePre = server.stop }
  for event, handler in pairs(handlers) do
    vim.api.nvim_create_autocmd(event, { group = group, callback = handler })
  end
  paint.define_highlights()
  statusline.fill_default(options.statusline ~= false)
  chat.follow_folder()
  server.start(options.cmd)
end

--- Sets up with the defaults, unless `setup` has been called.
function M.ensure_setup()
  if not options then
    M.setup()
  end
end

function M.restart()
  M.setup(options)
end

--- The latest status as the server sent it, or nil while there is none.
---@return table?
function M.get()
  return chat.status
end

M.status = statusline.text

return M
