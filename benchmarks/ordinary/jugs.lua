-- N puzzles of three water jugs, each solved by a breadth-first search over a set of states.

local min = math.min
local seed = 1

local function roll(n)
  seed = seed * 48271 % 2147483647
  return seed % n
end

local function state(a, b, c) return {a = a, b = b, c = c} end

-- Tables are keys by identity, so a state goes into the set as a number.
local function key(s) return (s.a * 1000 + s.b) * 1000 + s.c end

local function successors(s, full)
  local ab, ac = min(s.a, full.b - s.b), min(s.a, full.c - s.c)
  local ba, bc = min(s.b, full.a - s.a), min(s.b, full.c - s.c)
  local ca, cb = min(s.c, full.a - s.a), min(s.c, full.b - s.b)
  return {
    state(full.a, s.b, s.c), state(s.a, full.b, s.c), state(s.a, s.b, full.c),
    state(0, s.b, s.c), state(s.a, 0, s.c), state(s.a, s.b, 0),
    state(s.a - ab, s.b + ab, s.c), state(s.a - ac, s.b, s.c + ac),
    state(s.a + ba, s.b - ba, s.c), state(s.a, s.b - bc, s.c + bc),
    state(s.a + ca, s.b, s.c - ca), state(s.a, s.b + cb, s.c - cb),
  }
end

-- The moves are -1 if the goal cannot be reached.
local function solve(full, goal)
  local seen, queue = {[0] = true}, {{state = state(0, 0, 0), moves = 0}}
  local head, tail = 1, 1
  while head <= tail do
    local visit = queue[head]
    head = head + 1
    if key(visit.state) == key(goal) then return visit.moves, tail end
    for _, next in ipairs(successors(visit.state, full)) do
      if not seen[key(next)] then
        seen[key(next)] = true
        tail = tail + 1
        queue[tail] = {state = next, moves = visit.moves + 1}
      end
    end
  end
  return -1, tail
end

local solved, states = 0, 0
for _ = 1, tonumber(arg[1]) do
  local full = state(20 + roll(40), 40 + roll(60), 60 + roll(80))
  local goal = state(0, roll(full.b), roll(full.c))
  local moves, count = solve(full, goal)
  if moves >= 0 then solved = solved + 1 end
  states = states + count
  print(string.format("%d %d %d: %d", full.a, full.b, full.c, moves))
end
print(string.format("%d solved, %d states", solved, states))
