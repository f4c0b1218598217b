-- N steps of PageRank over a sparse graph of 20,000 pages, whose links are stored in compressed rows.

local PAGES = 20000
local seed = 1

local function roll(n)
  seed = seed * 48271 % 2147483647
  return seed % n
end

local function step(starts, targets, rank, next)
  for page = 1, PAGES do next[page] = 0.15 end
  for page = 1, PAGES do
    local share = 0.85 * rank[page] / (starts[page + 1] - starts[page])
    for link = starts[page], starts[page + 1] - 1 do next[targets[link]] = next[targets[link]] + share end
  end
  for page = 1, PAGES do rank[page] = next[page] end
end

local starts, targets, rank, next = {1}, {}, {}, {}
for page = 1, PAGES do starts[page + 1] = starts[page] + 1 + roll(20) end
for link = 1, starts[PAGES + 1] - 1 do targets[link] = 1 + roll(1 + roll(PAGES)) end

for page = 1, PAGES do rank[page] = 1 end
for _ = 1, tonumber(arg[1]) do step(starts, targets, rank, next) end
print(string.format("%.9f %.9f", rank[1], rank[1001]))
