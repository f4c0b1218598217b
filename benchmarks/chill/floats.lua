local function stays(cr, ci)
  local zr, zi = 0, 0
  for step = 1, 200 do
    local rr, ii = zr * zr, zi * zi
    if rr + ii > 4 then return false end
    zi = 2 * zr * zi + ci
    zr = rr - ii + cr
  end
  return true
end

local n, inside = 900, 0
for y = 0, n - 1 do
  for x = 0, n - 1 do
    if stays(2.0 * x / n - 1.5, 2.0 * y / n - 1) then inside = inside + 1 end
  end
end
print(inside)
