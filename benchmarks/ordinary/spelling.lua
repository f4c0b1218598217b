-- N words, half of them mistyped, each corrected to the commonest known word within one edit.

local LETTERS = "abcdefghijklmnopqrstuvwxyz"
local syllables = {"an", "ber", "co", "de", "er", "ful", "in", "ly", "mo", "ny", "pre", "st", "tion", "u"}
local seed = 1

local function roll(n)
  seed = seed * 48271 % 2147483647
  return seed % n
end

local function make_word()
  local word = ""
  for _ = 1, 2 + roll(4) do word = word .. syllables[1 + roll(#syllables)] end
  return word
end

local function edits(word)
  local found = {}
  for i = 0, #word do
    local left, right, rest = word:sub(1, i), word:sub(i + 1), word:sub(i + 2)
    if right ~= "" then found[#found + 1] = left .. rest end
    if rest ~= "" then found[#found + 1] = left .. rest:sub(1, 1) .. right:sub(1, 1) .. rest:sub(2) end
    for k = 1, #LETTERS do
      local letter = LETTERS:sub(k, k)
      if right ~= "" then found[#found + 1] = left .. letter .. rest end
      found[#found + 1] = left .. letter .. right
    end
  end
  return found
end

local function correct(counts, word)
  if counts[word] then return word end
  local best, most = word, 0
  for _, candidate in ipairs(edits(word)) do
    local count = counts[candidate] or 0
    if count > most then best, most = candidate, count end
  end
  return best
end

local words, counts = tonumber(arg[1]), {}
for _ = 1, 2 * words do
  local word = make_word()
  counts[word] = (counts[word] or 0) + 1
end

local changed, restored = 0, 0
for i = 0, words - 1 do
  local meant = make_word()
  local typed = meant
  if roll(2) == 0 then
    local at = roll(#meant)
    local k = 1 + roll(26)
    typed = meant:sub(1, at) .. LETTERS:sub(k, k) .. meant:sub(at + 2)
  end
  local fixed = correct(counts, typed)
  if fixed ~= typed then changed = changed + 1 end
  if fixed == meant then restored = restored + 1 end
  if i % 1000 == 0 then print(typed .. " -> " .. fixed) end
end
print(string.format("%d changed, %d right", changed, restored))
