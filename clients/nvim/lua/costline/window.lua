--- A floating window that shows a view. The server draws each frame and says what a key does.
local paint = require("costline.paint")
local server = require("costline.server")

local M = {}

local WIDEST, TALLEST = 160, 50

-- The server's name for each key. The characters stand for themselves.
local CHARACTERS = "hjklHLgG[]"
local NAMED_KEYS = {
  ["<Left>"] = "left",
  ["<Right>"] = "right",
  ["<Up>"] = "up",
  ["<Down>"] = "down",
  ["<S-Left>"] = "shift+left",
  ["<S-Right>"] = "shift+right",
  ["<Home>"] = "home",
  ["<End>"] = "end",
  ["<PageUp>"] = "pageup",
  ["<PageDown>"] = "pagedown",
  ["<C-b>"] = "pageup",
  ["<C-f>"] = "pagedown",
  ["<CR>"] = "enter",
}

-- What <Tab> switches to.
local OTHER_VIEW = { cost = "trends", trends = "cost", overview = "report", report = "overview" }

---@alias costline.View "cost"|"trends"|"overview"|"report"

--- What the window was opened on, or a chat or subagent that the user stepped into.
---@class costline.Place
---@field view costline.View
---@field target table
---@field period string? Of the report, as the user typed it.
---@field cursor integer?
---@field file string? Of the chat that the cursor belongs to.

---@class costline.Window
---@field buffer integer
---@field id integer
---@field places costline.Place[] The last is on show.
---@field keys string[] Not yet sent: each needs the cursor that the one before it gives.
---@field feed costline.Feed?
---@field waiting table? The request in flight.
---@field stale boolean?
local Window = {}
Window.__index = Window

---@type costline.Window?
local current

---@param view string
---@return vim.api.keyset.win_config
local function layout(view)
  local columns, rows = vim.o.columns, vim.o.lines - vim.o.cmdheight - 1
  local width = math.max(math.min(columns - 4, WIDEST), 1)
  local height = math.max(math.min(rows - 2, TALLEST), 1)
  return {
    relative = "editor",
    width = width,
    height = height,
    col = math.max(math.floor((columns - width) / 2) - 1, 0),
    row = math.max(math.floor((rows - height) / 2) - 1, 0),
    border = "rounded",
    title = " " .. view .. " ",
    footer = " tab " .. OTHER_VIEW[view] .. " ",
    footer_pos = "right",
  }
end

---@param view costline.View
local function is_about_one_chat(view)
  return view == "cost" or view == "trends"
end

function Window:place()
  return self.places[#self.places]
end

---@param text string
function Window:say(text)
  paint.frame(self.buffer, { { { text = vim.fn.strtrans(text), style = "muted" } } })
end

function Window:draw()
  local subscription = self.feed and self.feed.subscription
  self.stale = true
  if self.waiting or not subscription then
    return
  end
  local place = self:place()
  local params = {
    subscription = is_about_one_chat(place.view) and subscription or nil,
    view = place.view,
    period = place.period,
    width = vim.api.nvim_win_get_width(self.id),
    height = vim.api.nvim_win_get_height(self.id),
    cursor = place.cursor,
    key = table.remove(self.keys, 1),
  }
  self.waiting, self.stale = params, false
  server.request("render", params, function(frame)
    if self.waiting ~= params then
      return
    end
    self.waiting, place.cursor = nil, frame.cursor
    paint.frame(self.buffer, frame.lines)
    if frame.open then
      table.insert(self.places, { view = "cost", target = frame.open })
      self:follow()
    elseif self.stale or #self.keys > 0 then
      self:draw()
    end
  end, function(message)
    if self.waiting == params then
      self.waiting = nil
      self:say(message)
    end
  end)
end

function Window:follow()
  server.unfollow(self.feed)
  self.waiting = nil
  local place = self:place()
  vim.api.nvim_win_set_config(self.id, layout(place.view))
  local function on_change(_, payload)
    if not payload then
      self.waiting, self.keys = nil, {}
      return self:say(server.problem or "The server is restarting.")
    end
    local file = payload.session and payload.session.file
    if is_about_one_chat(place.view) and file ~= place.file then
      self.waiting, place.file, place.cursor = nil, file, nil
    end
    self:draw()
  end
  if place.view == "overview" then
    self.feed = server.follow({ topics = { "overview" } }, on_change)
  else
    -- A report is too much work to make again for each call of every chat, so it keeps in step with this folder's.
    local topics = place.view == "report" and { "status" } or { "status", "breakdown" }
    self.feed = server.follow({ target = place.target, topics = topics }, on_change)
  end
end

--- Wiping the buffer closes the window and ends the subscription.
function Window:close()
  if vim.api.nvim_buf_is_valid(self.buffer) then
    vim.api.nvim_buf_delete(self.buffer, { force = true })
  end
end

--- Not left to the server, so that the window closes even when that has stopped.
function Window:back()
  if #self.places == 1 then
    return self:close()
  end
  table.remove(self.places)
  self.keys = {}
  self:follow()
end

function Window:switch_view()
  local before = self:place().view
  for _, place in ipairs(self.places) do
    if place.view == before then
      place.view, place.cursor = OTHER_VIEW[before], nil
    end
  end
  self.keys = {}
  self:follow()
end

function Window:fit()
  vim.api.nvim_win_set_config(self.id, layout(self:place().view))
  self:draw()
end

function Window:map_keys()
  local function map(keys, action)
    vim.keymap.set("n", keys, function()
      action(self)
    end, { buffer = self.buffer, nowait = true })
  end
  local names = vim.deepcopy(NAMED_KEYS)
  for character in CHARACTERS:gmatch(".") do
    names[character] = character
  end
  for keys, name in pairs(names) do
    map(keys, function()
      for _ = 1, math.min(vim.v.count1, 100) do
        table.insert(self.keys, name)
      end
      self:draw()
    end)
  end
  map("q", self.back)
  map("<Esc>", self.back)
  map("<Tab>", self.switch_view)
end

function Window:watch_editor()
  local group = vim.api.nvim_create_augroup("costline.window", {})
  vim.api.nvim_create_autocmd("VimResized", {
    group = group,
    callback = function()
      if current == self then
        self:fit()
      end
    end,
  })
  vim.api.nvim_create_autocmd("BufWipeout", {
    group = group,
    buffer = self.buffer,
    callback = function()
      server.unfollow(self.feed)
      current, self.feed, self.waiting = nil, nil, nil
    end,
  })
  vim.api.nvim_create_autocmd("WinLeave", {
    group = group,
    buffer = self.buffer,
    callback = vim.schedule_wrap(function()
      if vim.api.nvim_get_current_win() ~= self.id then
        self:close()
      end
    end),
  })
end

---@param place costline.Place
function M.open(place)
  if current then
    current:close()
  end
  local buffer = vim.api.nvim_create_buf(false, true)
  local id = vim.api.nvim_open_win(buffer, true, vim.tbl_extend("error", layout(place.view), { style = "minimal" }))
  current = setmetatable({ buffer = buffer, id = id, places = { place }, keys = {} }, Window)
  vim.bo[buffer].bufhidden, vim.bo[buffer].undolevels, vim.bo[buffer].filetype = "wipe", -1, "costline"
  vim.wo[id][0].wrap, vim.wo[id][0].winfixbuf = false, true
  current:say(server.problem or "Reading…")
  current:map_keys()
  current:watch_editor()
  current:follow()
end

return M
