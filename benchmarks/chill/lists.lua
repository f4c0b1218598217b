local function primes(limit)
  local composite, found = {}, {}
  for i = 1, limit do composite[i] = false end
  for i = 2, limit do
    if not composite[i] then
      found[#found + 1] = i
      for j = i * i, limit, i do composite[j] = true end
    end
  end
  return found
end

local function matrix(n, f)
  local rows = {}
  for i = 1, n do
    local row = {}
    for j = 1, n do row[j] = f(i - 1, j - 1) end
    rows[i] = row
  end
  return rows
end

local count
for round = 1, 5 do count = #primes(2000000) end
local n = 400
local a = matrix(n, function(i, j) return (i + j) % 7 end)
local b = matrix(n, function(i, j) return (i * j) % 5 end)
local c = matrix(n, function(i, j)
  local sum, row, column = 0, a[i + 1], j + 1
  for k = 1, n do sum = sum + row[k] * b[k][column] end
  return sum
end)
print(count .. " " .. c[18][34])
