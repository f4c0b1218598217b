local seed = 11
local function draw(limit) seed = seed * 16807 % 2147483647; return seed % limit end

local function new_text(count)
  local syllables, parts = {"ka", "lo", "mi", "ren", "to", "sha", "u", "vel"}, {}
  for i = 1, count do
    local word = ""
    for j = 0, draw(3) do word = word .. syllables[draw(8) + 1] end
    parts[i] = word
  end
  return table.concat(parts, " ") .. " "
end

local function words_of(text)
  local words, start = {}, 1
  for i = 1, #text do
    if text:byte(i) == 32 then
      words[#words + 1] = text:sub(start, i - 1)
      start = i + 1
    end
  end
  return words
end

local total = 0
for round = 1, 20 do
  local counts, previous = {}, ""
  for _, word in ipairs(words_of(new_text(40000))) do
    local pair = previous .. "-" .. word
    counts[word] = (counts[word] or 0) + 1
    counts[pair] = (counts[pair] or 0) + 1
    previous = word
  end
  local common, size = {}, 0
  for key, count in pairs(counts) do
    size = size + 1
    if count > 2 then common[#common + 1] = key end
  end
  table.sort(common)
  total = total + size + #table.concat(common, ",")
end
print(total)
