-- Counts the ways to place N queens, by backtracking.

local n, column, abs = tonumber(arg[1]), {}, math.abs

local function is_safe(row, at)
  for above = 0, row - 1 do
    if column[above] == at or abs(column[above] - at) == row - above then return false end
  end
  return true
end

local function place(row)
  if row == n then return 1 end
  local ways = 0
  for at = 0, n - 1 do
    if is_safe(row, at) then
      column[row] = at
      ways = ways + place(row + 1)
    end
  end
  return ways
end

print(place(0))
