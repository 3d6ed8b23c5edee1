if vim.g.loaded_costline or vim.fn.has("nvim-0.10") == 0 then
  return
end
vim.g.loaded_costline = true

vim.api.nvim_create_user_command("Costline", function(call)
  require("costline.command").run(call.fargs)
end, {
  nargs = "*",
  desc = "What the chat in this folder costs",
  complete = function(lead, line, column)
    return require("costline.command").complete(lead, line:sub(1, column))
  end,
})

local function start()
  if vim.g.costline_autostart ~= false and vim.g.costline_autostart ~= 0 then
    require("costline").ensure_setup()
  end
end

-- Scripts that run Neovim with no screen get no server. Scheduling keeps it out of the start-up time.
if vim.v.vim_did_enter == 1 and #vim.api.nvim_list_uis() > 0 then
  vim.schedule(start)
else
  vim.api.nvim_create_autocmd("UIEnter", { once = true, callback = vim.schedule_wrap(start) })
end
