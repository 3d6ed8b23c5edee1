--- The lualine component "costline".
local costline = require("costline")
local paint = require("costline.paint")
local statusline = require("costline.statusline")

-- About what lualine's usual sections take besides the file's name: the mode, a branch, the progress and the place.
local OTHER_SECTIONS = 36

local Component = require("lualine.component"):extend()

local function colour()
  local status = costline.get()
  local foreground = status
    and status.level ~= "ok"
    and vim.api.nvim_get_hl(0, {
      name = paint.group(status.level),
      link = false,
    }).fg
  return foreground and { fg = ("#%06x"):format(foreground) } or nil
end

function Component:init(options)
  Component.super.init(self, vim.tbl_extend("keep", options or {}, { color = colour, reserve = OTHER_SECTIONS }))
  vim.api.nvim_create_autocmd("User", {
    group = vim.api.nvim_create_augroup("costline.lualine", {}),
    pattern = "CostlineUpdate",
    callback = function()
      require("lualine").refresh()
    end,
  })
end

--- lualine cuts a line that is too long from the left, which is where the cost is.
function Component:update_status()
  return costline.status({ width = statusline.room() - self.options.reserve })
end

return Component
