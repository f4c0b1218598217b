local function grow(depth)
  if depth == 0 then return {false, false} end
  return {grow(depth - 1), grow(depth - 1)}
end

local function count(pair)
  return pair[1] and 1 + count(pair[1]) + count(pair[2]) or 1
end

local depth, dropped = tonumber(arg[1]), 0
local kept = grow(depth)
for _ = 1, 4 * 2 ^ (depth - 8) do dropped = dropped + count(grow(8)) end
print(dropped + count(kept))
