-- N steps of k-means, which groups 20,000 points in space around 24 centres.

local POINTS, CENTRES = 20000, 24
local seed = 1

local function roll(n)
  seed = seed * 48271 % 2147483647
  return seed % n
end

local function squared_distance(a, b)
  local dx, dy, dz = a.x - b.x, a.y - b.y, a.z - b.z
  return dx * dx + dy * dy + dz * dz
end

-- Moves each centre to the mean of its points, and returns the error before the move.
local function step(points, centres)
  local sums, counts, error = {}, {}, 0
  for c = 1, CENTRES do sums[c], counts[c] = {x = 0, y = 0, z = 0}, 0 end
  for i = 1, POINTS do
    local point, nearest, least = points[i], 1, 1e30
    for c = 1, CENTRES do
      local distance = squared_distance(point, centres[c])
      if distance < least then least, nearest = distance, c end
    end
    local sum = sums[nearest]
    sum.x, sum.y, sum.z = sum.x + point.x, sum.y + point.y, sum.z + point.z
    counts[nearest] = counts[nearest] + 1
    error = error + least
  end
  for c = 1, CENTRES do
    local sum, count = sums[c], counts[c]
    if count > 0 then centres[c] = {x = sum.x / count, y = sum.y / count, z = sum.z / count} end
  end
  return error
end

local points, centres, total = {}, {}, 0
for i = 1, POINTS do points[i] = {x = roll(1000) / 100, y = roll(1000) / 100, z = roll(1000) / 100} end
for c = 1, CENTRES do centres[c] = points[c] end
for _ = 1, tonumber(arg[1]) do total = total + step(points, centres) end
print(string.format("%.4f", total))
