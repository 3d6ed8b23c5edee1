--- The chat on show: the newest in the current folder, unless the user has picked one.
local server = require("costline.server")

local M = {}

--- The latest `costline/status` payload.
---@type table?
M.status = nil

---@type costline.Feed?
local feed
---@type string?
local folder

local function on_change(_, status)
  M.status = status
  vim.api.nvim_exec_autocmds("User", { pattern = "CostlineUpdate", data = status, modeline = false })
  vim.cmd("redrawstatus!")
end

---@param target table
local function show(target)
  server.unfollow(feed)
  feed = server.follow({ target = target, topics = { "status" }, alerts = true }, on_change)
  if M.status then
    on_change("status", nil)
  end
end

function M.target()
  return assert(feed).params.target
end

function M.follow_folder()
  local current = vim.fn.getcwd()
  if current ~= folder and current ~= "" then
    folder = current
    show({ cwd = folder })
  end
end

local function describe(summary)
  local session = summary.session
  if not session then
    return "Follow the newest chat in this folder"
  end
  local day = session.updated and os.date("%Y-%m-%d %H:%M", math.floor(session.updated / 1000)) or ""
  local cost = (" "):rep(9 - vim.fn.strdisplaywidth(summary.inclusive.text)) .. summary.inclusive.text
  return ("%s  %-6s  %16s  %s"):format(cost, session.agent, day, session.title or vim.fn.strtrans(session.id))
end

function M.pick()
  server.request("sessions", { cwd = folder }, function(result)
    if #result.sessions == 0 and M.target().cwd then
      return server.say("there is no chat in " .. folder)
    end
    local choices = vim.list_extend({ {} }, result.sessions)
    vim.ui.select(choices, { prompt = "Chat to show", kind = "costline", format_item = describe }, function(choice)
      if choice then
        show(choice.session and { file = choice.session.file } or { cwd = folder })
      end
    end)
  end)
end

--- Without a cap, it only reports.
---@param typed string The words after `:Costline budget`, which the server parses.
function M.budget(typed)
  local subscription = assert(feed).subscription
  local params = { subscription = subscription, target = not subscription and M.target() or nil, typed = typed }
  server.request("budget", params, function(result)
    server.say(result.text)
  end)
end

return M
