-- N edit distances between strings of 2000 letters, each over a table made at run time.

local min, byte, seed = math.min, string.byte, 5

local function letters(n)
  local text = {}
  for i = 1, n do
    seed = seed * 48271 % 2147483647
    text[i] = ("acgt"):sub(seed % 4 + 1, seed % 4 + 1)
  end
  return table.concat(text)
end

local function distance(a, b, cost)
  for i = 0, #a do cost[i][0] = i end
  for j = 0, #b do cost[0][j] = j end
  for i = 1, #a do
    for j = 1, #b do
      local change = cost[i - 1][j - 1] + min(1, math.abs(byte(a, i) - byte(b, j)))
      cost[i][j] = min(change, min(cost[i - 1][j], cost[i][j - 1]) + 1)
    end
  end
  return cost[#a][#b]
end

local cost, total = {}, 0
for i = 0, 2000 do cost[i] = {} end
for _ = 1, tonumber(arg[1]) do total = total + distance(letters(2000), letters(2000), cost) end
print(total)
