--- Finds the server. No file in the folder being edited can be chosen by accident.
local M = {}

local WINDOWS = vim.fn.has("win32") == 1

---@param path string
local function is_absolute(path)
  if WINDOWS then
    return path:match("^%a:[/\\]") ~= nil or path:match("^[/\\][/\\]") ~= nil
  end
  return vim.startswith(path, "/")
end

---@param path string
local function can_run(path)
  return is_absolute(path) and vim.fn.executable(path) == 1
end

--- Not exepath(), which follows relative entries and, on Windows, tries the current folder first.
---@param name string
---@return string?
local function on_path(name)
  for folder in vim.gsplit(vim.env.PATH or "", WINDOWS and ";" or ":", { plain = true }) do
    local path = folder .. "/" .. (WINDOWS and name:gsub("%.exe$", "") .. ".exe" or name)
    if is_absolute(folder) and can_run(path) then
      return path
    end
  end
end

--- What `costline install nvim` recorded beside this file, if that program is still there.
---@return string[]?
local function recorded()
  local file = vim.api.nvim_get_runtime_file("lua/costline/server.json", false)[1]
  local command = file and vim.json.decode(table.concat(vim.fn.readfile(file))).command
  return command and can_run(command[1]) and command or nil
end

--- The command that runs costline, without `serve`.
---@param configured string[]?
---@return string[]? command
---@return string problem Empty if there is a command.
function M.find(configured)
  local command = vim.deepcopy(configured or recorded() or { "costline" })
  local path = vim.fs.normalize(command[1], { expand_env = false })
  command[1] = can_run(path) and path or not path:find("/") and on_path(path) or ""
  if command[1] ~= "" then
    return command, ""
  elseif configured then
    return nil, ("cannot run %s: cmd must start with an absolute path or a program on the PATH"):format(configured[1])
  end
  return nil, "the costline program was not found; install it, then run `costline install nvim`"
end

return M
