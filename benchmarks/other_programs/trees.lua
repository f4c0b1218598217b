-- Builds and walks binary trees, up to depth N, while one of that depth stays alive.

local function grow(depth)
  return depth > 0 and { grow(depth - 1), grow(depth - 1) }
end

local function count(node)
  return node and 1 + count(node[1]) + count(node[2]) or 1
end

local deepest = tonumber(arg[1])
local kept, total = grow(deepest), 0
for depth = 4, deepest, 2 do
  for _ = 1, 2 ^ (deepest - depth + 4) do total = total + count(grow(depth)) end
end
print(string.format("%d %d", total, count(kept)))
