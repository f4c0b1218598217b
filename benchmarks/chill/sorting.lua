local seed, numbers, rising = 1, {}, {}
for i = 1, 500000 do seed = seed * 16807 % 2147483647 numbers[i] = seed rising[i] = seed end
table.sort(rising)
table.sort(numbers, function(a, b) return a > b end)
print(rising[1001] .. " " .. numbers[1001])
