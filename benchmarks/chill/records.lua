local particles = {}
for i = 1, 1000 do particles[i] = {x = i * 0.1, y = i * 0.05, vx = 0.5 + i % 7, vy = i % 5 - 2.5} end

local function move(each, dt)
  each.x = each.x + each.vx * dt
  each.y = each.y + each.vy * dt
  if each.x < 0 or each.x > 100 then each.vx = -each.vx end
  if each.y < 0 or each.y > 100 then each.vy = -each.vy end
end

for step = 1, 15000 do for i = 1, #particles do move(particles[i], 0.01) end end
local sum = 0
for _, each in ipairs(particles) do sum = sum + each.x + each.y end
print(math.floor(sum))
