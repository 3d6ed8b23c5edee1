--- :Costline
local chat = require("costline.chat")
local costline = require("costline")
local server = require("costline.server")
local window = require("costline.window")

local M = {}

local SUBCOMMANDS = { "cost", "trends", "overview", "report", "sessions", "budget", "restart" }
local USAGE = "expected cost, trends, overview, report [PERIOD], sessions, restart or "
  .. "budget [day|week|month] [USD|+USD|off|default]"
local CHANGES = { "off", "default" }
local COMPLETIONS = {
  [""] = SUBCOMMANDS,
  report = { "today", "yesterday", "week", "last-week", "month", "last-month", "30d", "all" },
  budget = { "day", "week", "month", "off", "default" },
  ["budget day"] = CHANGES,
  ["budget week"] = CHANGES,
  ["budget month"] = CHANGES,
}

---@param words string[]
function M.run(words)
  local name = table.remove(words, 1) or "cost"
  local typed = table.concat(words, " ")
  if not vim.list_contains(SUBCOMMANDS, name) or (typed ~= "" and not COMPLETIONS[name]) then
    return server.say(USAGE, vim.log.levels.ERROR)
  elseif name == "restart" then
    return costline.restart()
  end
  costline.ensure_setup()
  if name == "sessions" then
    chat.pick()
  elseif name == "budget" then
    chat.budget(typed)
  else
    window.open({ view = name, target = chat.target(), period = typed ~= "" and typed or nil })
  end
end

---@param lead string
---@param line string
---@return string[]
function M.complete(lead, line)
  local before = vim.trim(line:sub(1, #line - #lead):match("^%s*%S+(.*)")):gsub("%s+", " ")
  return vim.tbl_filter(function(choice)
    return vim.startswith(choice, lead)
  end, COMPLETIONS[before] or {})
end

return M
