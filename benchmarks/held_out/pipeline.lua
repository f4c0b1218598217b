-- N batches of sensor readings, each filtered, converted, grouped and summed by generic functions that take closures.

local seed = 1

local function roll(n)
  seed = seed * 48271 % 2147483647
  return seed % n
end

local function filter(items, keep)
  local kept = {}
  for _, item in ipairs(items) do
    if keep(item) then kept[#kept + 1] = item end
  end
  return kept
end

local function transform(items, change)
  local changed = {}
  for i, item in ipairs(items) do changed[i] = change(item) end
  return changed
end

local function fold(items, total, combine)
  for _, item in ipairs(items) do total = combine(total, item) end
  return total
end

local function group_by(items, key)
  local groups = {}
  for _, item in ipairs(items) do
    local name = key(item)
    local group = groups[name]
    if group then group[#group + 1] = item else groups[name] = {item} end
  end
  return groups
end

local function calibration(gain, offset)
  return function(raw) return raw * gain + offset end
end

local calibrations = {}
for i = 0, 15 do calibrations[i] = calibration(0.01 + i / 4000, i - 8) end

local alarms, spread = 0, 0
for _ = 1, tonumber(arg[1]) do
  local readings = {}
  for i = 1, 2000 do readings[i] = {sensor = roll(16), hour = roll(24), raw = roll(4096)} end
  local broken = roll(16)
  local valid = filter(readings, function(r) return r.sensor ~= broken and r.raw > 100 end)
  local samples = transform(valid, function(r) return {hour = r.hour, degrees = calibrations[r.sensor](r.raw)} end)
  local hours = group_by(samples, function(s) return s.hour end)
  for hour = 0, 23 do
    if hours[hour] then
      local degrees = transform(hours[hour], function(s) return s.degrees end)
      local mean = fold(degrees, 0, function(sum, x) return sum + x end) / #degrees
      local squares = function(sum, x) return sum + (x - mean) * (x - mean) end
      local deviation = math.sqrt(fold(degrees, 0, squares) / #degrees)
      alarms = alarms + #filter(degrees, function(x) return x > mean + 2 * deviation end)
      spread = spread + deviation
    end
  end
end
print(string.format("%d alarms, spread %.4f", alarms, spread))
