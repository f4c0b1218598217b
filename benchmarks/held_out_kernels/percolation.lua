-- N grids of 200 by 200, whose sites open at random until top and bottom meet, as found by union-find.

local SIDE = 200
local TOP = SIDE * SIDE
local BOTTOM = TOP + 1
local parent, weight, opened = {}, {}, {}
local seed = 1

local function roll(n)
  seed = seed * 48271 % 2147483647
  return seed % n
end

local function find(site)
  while parent[site] ~= site do
    parent[site] = parent[parent[site]]
    site = parent[site]
  end
  return site
end

local function unite(a, b)
  a, b = find(a), find(b)
  if a == b then return end
  local small = weight[a] < weight[b] and a or b
  local large = a + b - small
  parent[small] = large
  weight[large] = weight[large] + weight[small]
end

local function sites_needed()
  for site = 0, BOTTOM do parent[site], weight[site] = site, 1 end
  for site = 0, TOP - 1 do opened[site] = false end
  local count = 0
  while find(TOP) ~= find(BOTTOM) do
    local site = roll(TOP)
    local column = site % SIDE
    if not opened[site] then
      opened[site] = true
      count = count + 1
      if site < SIDE then unite(site, TOP)
      elseif opened[site - SIDE] then unite(site, site - SIDE) end
      if site >= TOP - SIDE then unite(site, BOTTOM)
      elseif opened[site + SIDE] then unite(site, site + SIDE) end
      if column > 0 and opened[site - 1] then unite(site, site - 1) end
      if column < SIDE - 1 and opened[site + 1] then unite(site, site + 1) end
    end
  end
  return count
end

local total = 0
for _ = 1, tonumber(arg[1]) do total = total + sites_needed() end
print(total)
