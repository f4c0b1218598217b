local seed = 1
local function draw(limit) seed = seed * 16807 % 2147483647 return seed % limit end

local counts, size = {}, 0
for i = 1, 5000000 do
  local key = 7919 * draw(200000)
  counts[key] = (counts[key] or 0) + 1
end
for _ in pairs(counts) do size = size + 1 end

local words, seen = {}, {}
for i = 1, 5000 do words[i] = "word" .. i end
for i = 1, 5000000 do
  local word = words[draw(5000) + 1]
  seen[word] = (seen[word] or 0) + 1
end
print(size .. " " .. seen.word77)
