local function build(depth) if depth == 0 then return {} end return {build(depth - 1), build(depth - 1)} end
local function count(tree) if tree[1] == nil then return 1 end return 1 + count(tree[1]) + count(tree[2]) end

local lasting, total = build(17), 0
for round = 1, 300 do total = total + count(build(13)) end
print(total .. " " .. count(lasting))
