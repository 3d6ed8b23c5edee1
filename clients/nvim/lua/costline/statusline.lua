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

--- The inclusive cost, and as many of the parts that are near a limit as fit.
---@param width integer
local function essentials(status, width)
  local kept = { { text = status.inclusive.text, level = status.level } }
  width = width - vim.fn.strdisplaywidth(status.inclusive.text)
  for _, segment in ipairs(status.segments) do
    local needed = vim.fn.strdisplaywidth(SEPARATOR .. segment.text)
    if segment.level ~= "ok" and needed <= width then
      table.insert(kept, segment)
      width = width - needed
    end
  end
  return kept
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
  local too_wide = style.width and vim.fn.strdisplaywidth(status.text) > style.width
  local parts = {}
  for index, segment in ipairs(too_wide and essentials(status, style.width) or status.segments) do
    parts[index] = segment.text:gsub("%%", "%%%%")
    if style.highlight and segment.level ~= "ok" then
      parts[index] = "%#" .. paint.group(segment.level) .. "#" .. parts[index] .. "%*"
    end
  end
  return table.concat(parts, SEPARATOR)
end

--- Neovim makes room by cutting the file's name, so the status gives way first.
function M.beside_file_name()
  local cells = vim.o.laststatus == 3 and vim.o.columns or vim.fn.winwidth(0)
  return M.text({ highlight = true, width = cells - vim.fn.strdisplaywidth(vim.fn.bufname()) - RULER_AND_FLAGS })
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
