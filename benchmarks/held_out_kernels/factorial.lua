-- The factorials of N numbers from 2,000 up, by long multiplication in base one million, and the sums of their digits.

local BASE, floor = 1000000, math.floor

local function scale(limbs, factor)
  local carry = 0
  for i = 1, #limbs do
    local product = limbs[i] * factor + carry
    limbs[i] = product % BASE
    carry = floor(product / BASE)
  end
  if carry > 0 then limbs[#limbs + 1] = carry end
end

local function digit_sum(n)
  local limbs, sum = {1}, 0
  for factor = 2, n do scale(limbs, factor) end
  for i = 1, #limbs do
    local rest = limbs[i]
    while rest > 0 do
      sum = sum + rest % 10
      rest = floor(rest / 10)
    end
  end
  return sum
end

local total = 0
for i = 0, tonumber(arg[1]) - 1 do total = total + digit_sum(2000 + i) end
print(total)
