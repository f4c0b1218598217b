-- N patients pass through the departments of a clinic: a simulation whose events wait in a heap.

local floor, format = math.floor, string.format
local seed = 1

local function roll(n)
  seed = seed * 48271 % 2147483647
  return seed % n
end

-- The serial number orders the events of one moment.
local function earlier(a, b)
  if a.time ~= b.time then return a.time < b.time end
  return a.serial < b.serial
end

local function push(heap, event)
  local at = #heap + 1
  while at > 1 and earlier(event, heap[floor(at / 2)]) do
    heap[at] = heap[floor(at / 2)]
    at = floor(at / 2)
  end
  heap[at] = event
end

local function pop(heap)
  local top, last = heap[1], table.remove(heap)
  local size, at = #heap, 1
  while 2 * at <= size do
    local child = 2 * at
    if child < size and earlier(heap[child + 1], heap[child]) then child = child + 1 end
    if not earlier(heap[child], last) then break end
    heap[at] = heap[child]
    at = child
  end
  if size > 0 then heap[at] = last end
  return top
end

local clinic = {events = {}, departments = {}, stays = {}, now = 0, serial = 0}

-- An event without a department is an arrival.
function clinic:schedule(delay, patient, department)
  push(self.events, {time = self.now + delay, serial = self.serial, patient = patient, department = department})
  self.serial = self.serial + 1
end

function clinic:serve(department)
  while department.free > 0 and department.served < department.joined do
    department.free = department.free - 1
    department.served = department.served + 1
    local patient = department.queue[department.served]
    department.queue[department.served] = nil
    department.waited = department.waited + self.now - patient.queued
    self:schedule(1 + roll(department.service), patient, department)
  end
end

function clinic:refer(patient)
  if patient.visits == 0 then
    local length = floor((self.now - patient.arrived) / 1000)
    self.stays[length] = (self.stays[length] or 0) + 1
    return
  end
  local department = self.departments[1 + roll(#self.departments)]
  patient.visits = patient.visits - 1
  patient.queued = self.now
  department.joined = department.joined + 1
  department.queue[department.joined] = patient
  department.longest = math.max(department.longest, department.joined - department.served)
  self:serve(department)
end

function clinic:run(patients)
  self:schedule(0)
  while #self.events > 0 do
    local event = pop(self.events)
    self.now = event.time
    if not event.department then
      patients = patients - 1
      if patients > 0 then self:schedule(roll(11)) end
      self:refer({arrived = self.now, queued = self.now, visits = 1 + roll(5)})
    else
      event.department.free = event.department.free + 1
      self:serve(event.department)
      self:refer(event.patient)
    end
  end
end

for i = 0, 11 do
  clinic.departments[i + 1] = {name = "ward " .. i, free = 10 + 3 * i, service = 370 + 111 * i, queue = {},
                               joined = 0, served = 0, waited = 0, longest = 0}
end
clinic:run(tonumber(arg[1]))

for _, d in ipairs(clinic.departments) do
  print(format("%-8s%9d served, mean wait %.2f, longest queue %d", d.name, d.served, d.waited / d.served, d.longest))
end
local lengths = {}
for length in pairs(clinic.stays) do lengths[#lengths + 1] = length end
table.sort(lengths)
for _, length in ipairs(lengths) do print(format("%3d: %d", length, clinic.stays[length])) end
