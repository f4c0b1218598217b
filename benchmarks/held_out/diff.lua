-- N revisions of a text of about 200 lines, each compared with the one before by their longest common subsequence.

local words = {"if", "count", "return", "value", "while", "index", "total", "print", "name", "end"}
local seed = 1

local function roll(n)
  seed = seed * 48271 % 2147483647
  return seed % n
end

local function split_lines(text)
  local lines = {}
  for line in text:gmatch("([^\n]*)\n") do lines[#lines + 1] = line end
  return lines
end

local function make_line()
  local line = ("  "):rep(roll(3))
  for _ = 1, 1 + roll(5) do line = line .. words[1 + roll(#words)] .. " " end
  return line .. "\n"
end

local function revise(text)
  local revised, lines = {}, split_lines(text)
  for _, line in ipairs(lines) do
    if roll(20) ~= 0 then revised[#revised + 1] = line .. "\n" end
    if roll(#lines) < 10 then revised[#revised + 1] = make_line() end
  end
  return table.concat(revised)
end

local function compare(before, after)
  -- common[i][j] is the length of the longest subsequence that before[i..] and after[j..] share.
  local common = {}
  for i = 1, #before + 1 do
    local row = {}
    for j = 1, #after + 1 do row[j] = 0 end
    common[i] = row
  end
  for i = #before, 1, -1 do
    for j = #after, 1, -1 do
      if before[i] == after[j] then common[i][j] = common[i + 1][j + 1] + 1
      else common[i][j] = math.max(common[i + 1][j], common[i][j + 1]) end
    end
  end

  local changes, i, j = {}, 1, 1
  while i <= #before or j <= #after do
    if before[i] == after[j] then
      i, j = i + 1, j + 1
    elseif j > #after or (i <= #before and common[i + 1][j] >= common[i][j + 1]) then
      changes[#changes + 1] = {sign = "-", number = i, line = before[i]}
      i = i + 1
    else
      changes[#changes + 1] = {sign = "+", number = j, line = after[j]}
      j = j + 1
    end
  end
  return changes
end

local text = ""
for _ = 1, 200 do text = text .. make_line() end
for revision = 1, tonumber(arg[1]) do
  local revised = revise(text)
  io.write("@@ revision ", revision, "\n")
  for _, change in ipairs(compare(split_lines(text), split_lines(revised))) do
    io.write(string.format("%s%4d %s\n", change.sign, change.number, change.line))
  end
  text = revised
end
