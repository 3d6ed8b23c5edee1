--- The status as 'statusline' text, and its place in Neovim's default status line.
local chat = require("costline.chat")
local paint = require("costline.paint")
local server = require("costline.server")

local M = {}

local SEPARATOR = " · "
local DEFAULT_ITEM = "%{%v:lua.require'costline.statusline'.beside_file_name()%}  "
local OLD_DEFAULT = "%<%f %h%w%m%r%=%-14.(%l,%c%V%) %P" -- Until Neovim 0.12 the option was empty.
local RULER_AND_FLAGS = 26 -- Cells that the default status line needs besides the file's name.

---@type string?
local filled

---@param segments table[]
local function cells_of(segments)
  local texts = vim.tbl_map(function(segment)
    return segment.text
  end, segments)
  return vim.fn.strdisplaywidth(table.concat(texts, SEPARATOR))
end

--- Each window has its own width, so the server ranks the segments and they are dropped here. The cost always stays.
---@param segments table[]
---@param width integer
local function fitted(segments, width)
  while cells_of(segments) > width do
    local lowest = math.huge
    for _, segment in ipairs(segments) do
      lowest = math.min(lowest, segment.priority)
    end
    local kept = vim.tbl_filter(function(segment)
      return segment.priority > lowest
    end, segments)
    if #kept == 0 then
      break
    end
    segments = kept
  end
  return segments
end

--- With each `%` doubled. It is empty where there is no chat.
---@param style { highlight: boolean?, width: integer? }? See :help costline.status()
---@return string
function M.text(style)
  style = style or {}
  local status = chat.status
  if not (status and status.session) then
    return server.problem and "costline stopped" or ""
  end
  local parts = {}
  for index, segment in ipairs(style.width and fitted(status.segments, style.width) or status.segments) do
    parts[index] = segment.text:gsub("%%", "%%%%")
    if style.highlight and segment.level ~= "ok" then
      parts[index] = "%#" .. paint.group(segment.level) .. "#" .. parts[index] .. "%*"
    end
  end
  return table.concat(parts, SEPARATOR)
end

--- The cells that the current window's status line has left after the file's name.
function M.room()
  local cells = vim.o.laststatus == 3 and vim.o.columns or vim.fn.winwidth(0)
  return cells - vim.fn.strdisplaywidth(vim.fn.bufname())
end

--- Neovim makes room by cutting the file's name, so the status gives way first.
function M.beside_file_name()
  return M.text({ highlight = true, width = M.room() - RULER_AND_FLAGS })
end

--- A status line that the user or a plugin has set is left alone.
---@param wanted boolean
function M.fill_default(wanted)
  local default = vim.api.nvim_get_option_info2("statusline", {}).default --[[@as string]]
  if vim.go.statusline == filled then
    vim.go.statusline = default
  end
  if wanted and vim.go.statusline == default then
    local line = default == "" and OLD_DEFAULT or default
    local _, middle = line:find("%=", 1, true)
    filled = line:sub(1, middle) .. DEFAULT_ITEM .. line:sub(middle + 1)
    vim.go.statusline = filled
  end
end

return M
