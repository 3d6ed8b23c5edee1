--- The plugin's public functions. See :help costline.
local chat = require("costline.chat")
local paint = require("costline.paint")
local server = require("costline.server")

local M = {}

local STATUS_ITEM = "%{%v:lua.require'costline'.status({'highlight': v:true})%}"
local OLD_DEFAULT_STATUSLINE = "%<%f %h%w%m%r%=%-14.(%l,%c%V%) %P" -- Until Neovim 0.12 the option was empty.

---@class costline.Options
---@field cmd string[]? The command that runs costline, without `serve`.
---@field statusline boolean? Whether to add the status to Neovim's default status line. True by default.

---@type costline.Options?
local options
---@type string?
local replaced_statusline

local function fill_statusline()
  local default = vim.api.nvim_get_option_info2("statusline", {}).default --[[@as string]]
  if vim.go.statusline == replaced_statusline then
    vim.go.statusline = default
  end
  if assert(options).statusline ~= false and vim.go.statusline == default then
    local line = default == "" and OLD_DEFAULT_STATUSLINE or default
    local _, middle = line:find("%=", 1, true)
    replaced_statusline = line:sub(1, middle) .. STATUS_ITEM .. "  " .. line:sub(middle + 1)
    vim.go.statusline = replaced_statusline
  end
end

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
  fill_statusline()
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

--- The status for a status line, with each `%` doubled. It is empty where there is no chat.
---@param style { highlight: boolean? }? With `highlight`, parts that are near a limit are coloured.
---@return string
function M.status(style)
  local status = chat.status
  if not (status and status.session) then
    return server.problem and "costline stopped" or ""
  end
  local parts = {}
  for index, segment in ipairs(status.segments) do
    parts[index] = segment.text:gsub("%%", "%%%%")
    if style and style.highlight and segment.level ~= "ok" then
      parts[index] = "%#" .. paint.group(segment.level) .. "#" .. parts[index] .. "%*"
    end
  end
  return table.concat(parts, " · ")
end

return M
