-- N runs of Dijkstra's algorithm, with a binary heap, on a random graph.

local NODES, DEGREE, floor = 100000, 6, math.floor
local to, length, costs, nodes, best, size = {}, {}, {}, {}, {}, 0

local function push(cost, node)
  local at = size
  size = size + 1
  while at > 0 and costs[floor((at - 1) / 2)] > cost do
    local parent = floor((at - 1) / 2)
    costs[at], nodes[at], at = costs[parent], nodes[parent], parent
  end
  costs[at], nodes[at] = cost, node
end

local function pop()
  size = size - 1
  local top_cost, top_node, cost, node, at = costs[0], nodes[0], costs[size], nodes[size], 0
  while 2 * at + 1 < size do
    local child = 2 * at + 1
    if child + 1 < size and costs[child + 1] < costs[child] then child = child + 1 end
    if costs[child] >= cost then break end
    costs[at], nodes[at], at = costs[child], nodes[child], child
  end
  costs[at], nodes[at] = cost, node
  return top_cost, top_node
end

local function explore(start)
  for i = 0, NODES - 1 do best[i] = 1000000000 end
  best[start] = 0
  push(0, start)
  local total = 0
  while size > 0 do
    local so_far, node = pop()
    if so_far <= best[node] then
      total = total + so_far
      for e = node * DEGREE, (node + 1) * DEGREE - 1 do
        local cost = so_far + length[e]
        if cost < best[to[e]] then
          best[to[e]] = cost
          push(cost, to[e])
        end
      end
    end
  end
  return total
end

local seed, total = 3, 0
for e = 0, NODES * DEGREE - 1 do
  seed = seed * 48271 % 2147483647
  to[e], length[e] = seed % NODES, seed % 997 + 1
end
for start = tonumber(arg[1]), 1, -1 do total = total + explore(start) end
print(string.format("%d", total))
