-- N JSON documents, each made at random, printed, parsed back and searched.

local NUMBER, TEXT, ARRAY, OBJECT = 0, 1, 2, 3
local SPACE, QUOTE, COMMA, BRACKET, BRACE, ZERO, NINE = (' ",[{09'):byte(1, -1)
local names = {"id", "name", "tags", "owner", "created", "price", "children", "status"}
local seed = 1

local function roll(n)
  seed = seed * 48271 % 2147483647
  return seed % n
end

local function generate(depth)
  local kind = depth == 0 and roll(2) or roll(4)
  if kind == NUMBER then return {kind = kind, number = roll(100000)} end
  if kind == TEXT then return {kind = kind, text = names[1 + roll(8)] .. "-" .. roll(1000)} end
  local value = {kind = kind, keys = {}, items = {}}
  for i = 1, 1 + roll(7) do
    if kind == OBJECT then value.keys[i] = names[i] end
    value.items[i] = generate(depth - 1)
  end
  return value
end

local function show(value)
  if value.kind == NUMBER then return tostring(value.number) end
  if value.kind == TEXT then return '"' .. value.text .. '"' end
  local parts = {}
  for i, item in ipairs(value.items) do
    parts[i] = value.kind == OBJECT and '"' .. value.keys[i] .. '": ' .. show(item) or show(item)
  end
  if value.kind == ARRAY then return "[" .. table.concat(parts, ", ") .. "]" end
  return "{" .. table.concat(parts, ", ") .. "}"
end

local Parser = {}
Parser.__index = Parser

function Parser:peek()
  while self.text:byte(self.at) == SPACE do self.at = self.at + 1 end
  return self.text:byte(self.at)
end

function Parser:quoted()
  local start = self.at + 1
  self.at = self.text:find('"', start, true) + 1
  return self.text:sub(start, self.at - 2)
end

function Parser:parse()
  local first = self:peek()
  if first == QUOTE then return {kind = TEXT, text = self:quoted()} end
  if first ~= BRACKET and first ~= BRACE then
    local number, digit = 0, first
    while digit and digit >= ZERO and digit <= NINE do
      number = number * 10 + digit - ZERO
      self.at = self.at + 1
      digit = self.text:byte(self.at)
    end
    return {kind = NUMBER, number = number}
  end
  local value = {kind = first == BRACKET and ARRAY or OBJECT, keys = {}, items = {}}
  repeat
    self.at = self.at + 1
    if value.kind == OBJECT and self:peek() == QUOTE then
      value.keys[#value.keys + 1] = self:quoted()
      self.at = self.at + 1
    end
    value.items[#value.items + 1] = self:parse()
  until self:peek() ~= COMMA
  self.at = self.at + 1
  return value
end

local function total(value, key)
  if not value.items then return 0 end
  local sum = 0
  for i, item in ipairs(value.items) do
    if value.kind == OBJECT and value.keys[i] == key then sum = sum + (item.number or 0) end
    sum = sum + total(item, key)
  end
  return sum
end

local bytes, prices = 0, 0
for _ = 1, tonumber(arg[1]) do
  local text = show(generate(5))
  local parsed = setmetatable({text = text, at = 1}, Parser):parse()
  assert(show(parsed) == text)
  bytes = bytes + #text
  prices = prices + total(parsed, "price")
end
print(string.format("%d bytes, prices %d", bytes, prices))
