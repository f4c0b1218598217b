-- N systems of 200 linear equations, solved by Gaussian elimination with partial pivoting.

local SIZE, abs = 200, math.abs
local a, x = {}, {}
local seed = 1

local function roll(n)
  seed = seed * 48271 % 2147483647
  return seed % n
end

local function solve()
  for k = 1, SIZE do
    local pivot = k
    for i = k + 1, SIZE do
      if abs(a[i][k]) > abs(a[pivot][k]) then pivot = i end
    end
    for j = k, SIZE + 1 do a[k][j], a[pivot][j] = a[pivot][j], a[k][j] end
    for i = k + 1, SIZE do
      local row, above = a[i], a[k]
      local factor = row[k] / above[k]
      for j = k, SIZE + 1 do row[j] = row[j] - factor * above[j] end
    end
  end
  for i = SIZE, 1, -1 do
    local rest = a[i][SIZE + 1]
    for j = i + 1, SIZE do rest = rest - a[i][j] * x[j] end
    x[i] = rest / a[i][i]
  end
end

for i = 1, SIZE do a[i], x[i] = {}, 0 end
local total = 0
for _ = 1, tonumber(arg[1]) do
  for i = 1, SIZE do
    for j = 1, SIZE + 1 do a[i][j] = roll(2001) - 1000 end
  end
  solve()
  for i = 1, SIZE do total = total + x[i] end
end
print(string.format("%.6f", total))
