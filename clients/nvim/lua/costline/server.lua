--- Runs the server, restarts it with back-off, and keeps subscriptions alive across restarts.
--- It uses vim.lsp.rpc rather than a buffer's client, so commands that stop language servers leave it alone.
local program = require("costline.program")

local M = {}

local FIRST_DELAY, LONGEST_DELAY = 500, 60000 -- Milliseconds.
local STEADY = 30000 -- A server that ran this long has recovered, and its next failure is news.

---@class costline.Feed
---@field params table Of `costline/subscribe`.
---@field on_change fun(topic: string, payload: table?) The payload is nil when the server has stopped.
---@field subscription integer?

---@class costline.Process
---@field rpc vim.lsp.rpc.PublicClient
---@field started integer
---@field info { name: string, version: string }? Set once it has answered.

---@type costline.Process?
local process
---@type table<costline.Feed, true>
local feeds = {}
---@type string[]?
local configured
local failures = 0
local retry = assert(vim.uv.new_timer())

--- Why the server is not running, if it failed.
---@type string?
M.problem = nil

---@param message string
---@param level integer?
function M.say(message, level)
  vim.notify(vim.startswith(message, "costline") and message or "costline: " .. message, level)
end

--- JSON's null arrives as vim.NIL, which is truthy.
local function without_nulls(value)
  if type(value) == "table" then
    for key, item in pairs(value) do
      value[key] = without_nulls(item)
    end
  elseif value == vim.NIL then
    return nil
  end
  return value
end

--- Exactly one of the callbacks is called, unless the server stops first.
---@param method string
---@param params table
---@param on_result fun(result: any)?
---@param on_error fun(message: string)? By default the user is told.
function M.request(method, params, on_result, on_error)
  on_error = on_error or function(message)
    M.say(message, vim.log.levels.ERROR)
  end
  local asked = process
  if not (asked and asked.info) then
    return on_error(M.problem or "the server is still starting")
  end
  ---@diagnostic disable-next-line: param-type-mismatch
  asked.rpc.request("costline/" .. method, params, function(err, result)
    if asked ~= process then
      return
    elseif err then
      on_error(err.message)
    elseif on_result then
      on_result(without_nulls(result))
    end
  end)
end

---@param feed costline.Feed
local function subscribe(feed)
  M.request("subscribe", feed.params, function(result)
    if feeds[feed] then
      feed.subscription = result.subscription
    else
      M.request("unsubscribe", result)
    end
  end)
end

---@param params table
---@param on_change fun(topic: string, payload: table?)
---@return costline.Feed
function M.follow(params, on_change)
  local feed = { params = params, on_change = on_change }
  feeds[feed] = true
  if M.info() then
    subscribe(feed)
  end
  return feed
end

---@param feed costline.Feed?
function M.unfollow(feed)
  if feed and feeds[feed] then
    feeds[feed] = nil
    if feed.subscription then
      M.request("unsubscribe", { subscription = feed.subscription })
    end
  end
end

local function on_notification(method, params)
  if method == "window/showMessage" then
    local levels = { vim.log.levels.ERROR, vim.log.levels.WARN }
    return M.say(params.message, levels[params.type])
  end
  for _, feed in ipairs(vim.tbl_keys(feeds)) do
    if feed.subscription and feed.subscription == params.subscription then
      feed.on_change(method:match("[^/]*$"), without_nulls(params))
    end
  end
end

local function forget_process()
  process = nil
  for _, feed in ipairs(vim.tbl_keys(feeds)) do
    feed.subscription = nil
    feed.on_change("status", nil)
  end
end

local launch

---@param problem string
local function fail(problem)
  if process and vim.uv.now() - process.started > STEADY then
    failures = 0
  end
  if failures == 0 then
    M.say(problem .. ". Retrying; see :checkhealth costline", vim.log.levels.WARN)
  end
  M.problem = problem
  retry:start(math.min(FIRST_DELAY * 2 ^ failures, LONGEST_DELAY), 0, vim.schedule_wrap(launch))
  failures = failures + 1
  forget_process()
end

---@param launched costline.Process
local function initialize(launched)
  local greeting = { processId = vim.uv.os_getpid(), rootUri = vim.NIL, capabilities = vim.empty_dict() }
  launched.rpc.request("initialize", greeting, function(err, result)
    if launched ~= process or err then
      return launched.rpc.terminate()
    end
    launched.rpc.notify("initialized", vim.empty_dict())
    launched.info, M.problem = result.serverInfo, nil
    for feed in pairs(feeds) do
      subscribe(feed)
    end
  end)
end

function launch()
  if process or vim.v.exiting ~= vim.NIL then
    return
  end
  local command, problem = M.command()
  if not command then
    return fail(problem)
  end
  local launched = { started = vim.uv.now() }
  local dispatchers = {
    notification = function(method, params)
      if launched == process then
        on_notification(method, params)
      end
    end,
    on_exit = vim.schedule_wrap(function(code, signal)
      if launched == process then
        fail(signal ~= 0 and "the server was ended by signal " .. signal or "the server exited with status " .. code)
      end
    end),
  }
  -- Python and Windows both load code from the current folder, so it must not be the project's.
  local where = { cwd = vim.fs.dirname(command[1]) }
  local ok, rpc = pcall(vim.lsp.rpc.start, vim.list_extend(command, { "serve" }), dispatchers, where)
  if not ok then
    return fail("cannot run " .. command[1])
  end
  launched.rpc, process = rpc, launched
  initialize(launched)
end

function M.command()
  return program.find(configured)
end

--- The running server's name and version.
function M.info()
  return process and process.info
end

function M.stop()
  retry:stop()
  local stopping = process
  if stopping then
    forget_process()
    -- The server saves its place and leaves at once. Should Neovim die instead, it sees its input close.
    stopping.rpc.terminate()
  end
end

---@param command string[]? Runs costline; by default it is looked for.
function M.start(command)
  M.stop()
  configured, failures, M.problem = command, 0, nil
  launch()
end

return M
