-- Counts N random words in a hash table with string keys.

local SLOTS, keys, counts = 65536, {}, {}
for slot = 0, SLOTS - 1 do keys[slot], counts[slot] = false, 0 end

local function slot_of(word)
  local slot = 0
  for i = 1, #word do slot = (slot * 131 + word:byte(i)) % SLOTS end
  while keys[slot] and keys[slot] ~= word do slot = (slot + 1) % SLOTS end
  return slot
end

local seed, distinct, most = 11, 0, 0
for _ = 1, tonumber(arg[1]) do
  seed = seed * 48271 % 2147483647
  local word = ("thequickbrownfoxjumpsoverthelazydog"):sub(seed % 29 + 1, seed % 29 + 3 + seed % 4) .. seed % 101
  local slot = slot_of(word)
  if not keys[slot] then keys[slot], distinct = word, distinct + 1 end
  counts[slot] = counts[slot] + 1
  most = math.max(most, counts[slot])
end
print(distinct .. " " .. most)
