local function counter(step) local count = 0 return function() count = count + step return count end end
local function compose(f, g) return function(x) return f(g(x)) end end
local function adder(n) return function(x) return x + n end end

local total = 0
for i = 1, 3000000 do
  local next = counter(i)
  next()
  local both = compose(adder(next()), function(x) return x * 3 end)
  total = both(total) % 1000003
end
print(total)
