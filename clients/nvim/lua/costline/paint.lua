--- Turns the server's styles into highlights, and its frames into buffer text.
local M = {}

local NAMESPACE = vim.api.nvim_create_namespace("costline")

-- Each takes its colour from a standard group, so it suits any colour scheme.
local COLOURS = {
  CostlineMuted = "Comment",
  CostlineFaint = "NonText",
  CostlineAccent = "DiagnosticInfo",
  CostlineInfo = "DiagnosticHint",
  CostlineSpecial = "Special",
  CostlineOk = "DiagnosticOk",
  CostlineWarning = "DiagnosticWarn",
  CostlineError = "DiagnosticError",
}

function M.define_highlights()
  for name, source in pairs(COLOURS) do
    -- Only the colour: a link would bring italics, which tear charts.
    local found = vim.api.nvim_get_hl(0, { name = source, link = false })
    vim.api.nvim_set_hl(0, name, { default = true, fg = found.fg, ctermfg = found.ctermfg })
  end
  vim.api.nvim_set_hl(0, "CostlineStrong", { default = true, bold = true })
  vim.api.nvim_set_hl(0, "CostlineSelected", { default = true, link = "Visual" })
end

--- The highlight group of a style or a level.
---@param style string
function M.group(style)
  return "Costline" .. style:gsub("^.", string.upper)
end

---@param buffer integer
---@param lines { text: string, style: string? }[][]
function M.frame(buffer, lines)
  local texts, marks = {}, {}
  for row, spans in ipairs(lines) do
    local text = ""
    for _, span in ipairs(spans) do
      if span.style and span.style ~= "text" then
        table.insert(marks, { row - 1, #text, { end_col = #text + #span.text, hl_group = M.group(span.style) } })
      end
      text = text .. span.text
    end
    texts[row] = text
  end
  vim.bo[buffer].modifiable = true
  vim.api.nvim_buf_clear_namespace(buffer, NAMESPACE, 0, -1)
  vim.api.nvim_buf_set_lines(buffer, 0, -1, false, texts)
  vim.bo[buffer].modifiable = false
  for _, mark in ipairs(marks) do
    vim.api.nvim_buf_set_extmark(buffer, NAMESPACE, mark[1], mark[2], mark[3])
  end
end

return M
