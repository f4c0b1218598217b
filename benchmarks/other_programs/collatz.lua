-- The longest Collatz chain that starts below N.

local function steps(value)
  local taken = 0
  while value ~= 1 do
    if value % 2 == 0 then value = value / 2 else value = 3 * value + 1 end
    taken = taken + 1
  end
  return taken
end

local most = 0
for start = tonumber(arg[1]), 1, -1 do most = math.max(most, steps(start)) end
print(most)
