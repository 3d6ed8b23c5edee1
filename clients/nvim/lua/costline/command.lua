--- :Costline
local chat = require("costline.chat")
local costline = require("costline")
local server = require("costline.server")
local window = require("costline.window")

local M = {}

local SUBCOMMANDS = { "cost", "trends", "sessions", "budget", "restart" }
local USAGE = "expected cost, trends, sessions, restart or budget [day] [USD|off|default]"

---@param words string[]
function M.run(words)
  local name = table.remove(words, 1) or "cost"
  local scope = name == "budget" and words[1] == "day" and table.remove(words, 1) or "chat"
  if not vim.list_contains(SUBCOMMANDS, name) or #words > (name == "budget" and 1 or 0) then
    return server.say(USAGE, vim.log.levels.ERROR)
  elseif name == "restart" then
    return costline.restart()
  end
  costline.ensure_setup()
  if name == "sessions" then
    chat.pick()
  elseif name == "budget" then
    chat.budget(scope, words[1])
  else
    window.open(name, chat.target())
  end
end

---@param lead string
---@param line string
---@return string[]
function M.complete(lead, line)
  local before = vim.trim(line:sub(1, #line - #lead):match("^%s*%S+(.*)")):gsub("%s+", " ")
  local choices = { [""] = SUBCOMMANDS, budget = { "day", "off", "default" }, ["budget day"] = { "off", "default" } }
  return vim.tbl_filter(function(choice)
    return vim.startswith(choice, lead)
  end, choices[before] or {})
end

return M
