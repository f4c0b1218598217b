local seed = 5
local function draw(limit) seed = seed * 16807 % 2147483647; return seed % limit end

local function expression(depth)
  if depth > 0 then
    return {kind = ({"add", "multiply", "greater"})[draw(3) + 1], left = expression(depth - 1), right = expression(depth - 1)}
  end
  if draw(2) == 0 then return {kind = "number", value = draw(100)} end
  return {kind = "name", name = ({"x", "y", "z"})[draw(3) + 1]}
end

local function evaluate(node, names)
  local kind = node.kind
  if kind == "number" then return node.value elseif kind == "name" then return names[node.name] end
  local left, right = evaluate(node.left, names), evaluate(node.right, names)
  if kind == "add" then return (left + right) % 10007 end
  if kind == "multiply" then return left * right % 10007 end
  return math.max(left, right)
end

local function added(tree, key)
  if tree == nil then return {key = key, count = 1, low = nil, high = nil} end
  if key < tree.key then tree.low = added(tree.low, key)
  elseif key > tree.key then tree.high = added(tree.high, key)
  else tree.count = tree.count + 1 end
  return tree
end

local function weight(tree, depth)
  if tree == nil then return 0 end
  return depth * tree.count + weight(tree.low, depth + 1) + weight(tree.high, depth + 1)
end

local formula, results = expression(5), nil
for i = 1, 300000 do results = added(results, evaluate(formula, {x = i, y = draw(1000), z = 3})) end
print(weight(results, 1))
