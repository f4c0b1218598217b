local seed = 3
local function draw(limit) seed = seed * 16807 % 2147483647; return seed % limit end

local function heap_push(heap, item)
  local i = #heap + 1
  heap[i] = item
  while i > 1 do
    local parent = math.floor(i / 2)
    if heap[parent][1] <= heap[i][1] then break end
    heap[i], heap[parent] = heap[parent], heap[i]
    i = parent
  end
end

local function heap_pop(heap)
  local top, size = heap[1], #heap - 1
  heap[1] = heap[size + 1]
  heap[size + 1] = nil
  local i = 1
  while true do
    local child = 2 * i
    if child > size then break end
    if child < size and heap[child + 1][1] < heap[child][1] then child = child + 1 end
    if heap[i][1] <= heap[child][1] then break end
    heap[i], heap[child] = heap[child], heap[i]
    i = child
  end
  return top
end

local function distances(towns, start)
  local best, heap = {}, {{0, start}}
  while #heap > 0 do
    local top = heap_pop(heap)
    local cost, town = top[1], top[2]
    if not best[town.id] then
      best[town.id] = cost
      for _, road in ipairs(town.roads) do
        local next = towns[road.to + 1]
        if not best[next.id] then heap_push(heap, {cost + road.length, next}) end
      end
    end
  end
  return best
end

local n, towns = 10000, {}
for i = 1, n do
  local roads = {}
  for j = 1, 5 do roads[j] = {to = draw(n), length = draw(100) + 1} end
  towns[i] = {id = i * 37, roads = roads}
end
local total = 0
for start = 1, 30 do
  for _, cost in pairs(distances(towns, towns[start])) do total = total + cost end
end
print(total)
