-- The inversions in N shuffles of 50,000 numbers, counted with a Fenwick tree.

local COUNT, band = 50000, bit.band
local seed = 1

local function roll(n)
  seed = seed * 48271 % 2147483647
  return seed % n
end

local function shuffle(values)
  for i = COUNT, 2, -1 do
    local j = 1 + roll(i)
    values[i], values[j] = values[j], values[i]
  end
end

local function inversions(values, tree)
  for at = 1, COUNT do tree[at] = 0 end
  local found = 0
  for i = 1, COUNT do
    local smaller, at = 0, values[i]
    while at > 0 do
      smaller = smaller + tree[at]
      at = at - band(at, -at)
    end
    found = found + i - 1 - smaller
    at = values[i]
    while at <= COUNT do
      tree[at] = tree[at] + 1
      at = at + band(at, -at)
    end
  end
  return found
end

local values, tree, total = {}, {}, 0
for i = 1, COUNT do values[i] = i end
for _ = 1, tonumber(arg[1]) do
  shuffle(values)
  total = total + inversions(values, tree)
end
print(string.format("%d", total))
