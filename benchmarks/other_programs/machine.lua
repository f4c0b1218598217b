-- A stack machine, whose program runs a loop N times.

local PUSH, LOAD, STORE, ADD, MULTIPLY, MODULO, JUMP_IF, STOP = 0, 1, 2, 3, 4, 5, 6, 7

local code = {
  [0] = LOAD, 1, PUSH, 31, MULTIPLY, LOAD, 0, ADD, PUSH, 1000003, MODULO, STORE, 1,
  LOAD, 0, PUSH, -1, ADD, STORE, 0, LOAD, 0, JUMP_IF, 0, STOP,
}

local function push(m, value)
  m.depth = m.depth + 1
  m.stack[m.depth] = value
end

local function pop(m)
  m.depth = m.depth - 1
  return m.stack[m.depth + 1]
end

local function fetch(m)
  m.at = m.at + 1
  return code[m.at - 1]
end

local function run(m)
  while true do
    local op = fetch(m)
    if op == PUSH then push(m, fetch(m))
    elseif op == LOAD then push(m, m.cells[fetch(m)])
    elseif op == STORE then m.cells[fetch(m)] = pop(m)
    elseif op == ADD then push(m, pop(m) + pop(m))
    elseif op == MULTIPLY then push(m, pop(m) * pop(m))
    elseif op == MODULO then
      local divisor = pop(m)
      push(m, pop(m) % divisor)
    elseif op == JUMP_IF then m.at = pop(m) ~= 0 and code[m.at] or m.at + 1
    else return end
  end
end

local m = { at = 0, depth = 0, stack = {}, cells = { [0] = tonumber(arg[1]), 0 } }
run(m)
print(m.cells[1])
