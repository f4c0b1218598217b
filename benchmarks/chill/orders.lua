local seed = 7
local function draw(limit) seed = seed * 16807 % 2147483647; return seed % limit end

local function new_order(id)
  return {id = id, customer = "c" .. draw(3000), quantity = draw(9) + 1, price = 0.25 * draw(400), paid = draw(10) < 8}
end

local function by_customer(orders)
  local groups, list = {}, {}
  for _, order in ipairs(orders) do
    local name = order.customer
    if not groups[name] then groups[name] = {name = name, count = 0, total = 0.0} end
    local group = groups[name]
    group.count = group.count + 1
    group.total = group.total + order.quantity * order.price
  end
  for _, group in pairs(groups) do list[#list + 1] = group end
  return list
end

local function richer(a, b)
  if a.total == b.total then return a.name < b.name end
  return a.total > b.total
end

local function filter(f, items)
  local kept = {}
  for _, item in ipairs(items) do if f(item) then kept[#kept + 1] = item end end
  return kept
end

local function map(f, items)
  local results = {}
  for i, item in ipairs(items) do results[i] = f(item) end
  return results
end

local orders = {}
for id = 1, 50000 do orders[id] = new_order(id) end
local check = 0
for round = 1, 60 do
  local chosen = filter(function(order) return order.paid and order.quantity > round % 5 end, orders)
  local ranked = by_customer(chosen)
  table.sort(ranked, richer)
  check = check + ranked[1].count
  for _, quantity in ipairs(map(function(order) return order.quantity end, chosen)) do check = check + quantity end
end
print(check)
