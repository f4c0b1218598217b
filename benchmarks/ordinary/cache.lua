-- N requests for pages, some far more popular than others, through least-recently-used caches of three sizes.

local seed = 1

local function roll(n)
  seed = seed * 48271 % 2147483647
  return seed % n
end

local Cache = {}
Cache.__index = Cache

function Cache:unlink(entry)
  if entry.newer then entry.newer.older = entry.older else self.newest = entry.older end
  if entry.older then entry.older.newer = entry.newer else self.oldest = entry.newer end
end

function Cache:link(entry)
  entry.newer, entry.older = nil, self.newest
  if self.newest then self.newest.newer = entry else self.oldest = entry end
  self.newest = entry
end

function Cache:find(key)
  local entry = self.entries[key]
  if entry then
    self:unlink(entry)
    self:link(entry)
  end
  return entry
end

function Cache:put(key, page)
  if self.size == self.capacity then
    self.entries[self.oldest.key] = nil
    self:unlink(self.oldest)
    self.evictions = self.evictions + 1
  else
    self.size = self.size + 1
  end
  local entry = {key = key, page = page}
  self.entries[key] = entry
  self:link(entry)
end

for _, capacity in ipairs({200, 2000, 20000}) do
  local cache = setmetatable({capacity = capacity, entries = {}, size = 0, evictions = 0}, Cache)
  local hits, served = 0, 0
  for _ = 1, tonumber(arg[1]) do
    local user = roll(1 + roll(1 + roll(100000)))
    local key = "/users/" .. user
    local entry = cache:find(key)
    if entry then
      hits = hits + 1
      served = served + #entry.page
    else
      cache:put(key, "<h1>Profile of " .. key .. "</h1>")
    end
  end
  print(string.format("%6d entries: %d hits, %d evictions, %d bytes", capacity, hits, cache.evictions, served))
end
