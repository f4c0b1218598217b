local total, byte = 0, string.byte
for round = 1, 40 do
  local parts, pieces = {}, {}
  for i = 1, 50000 do parts[i] = "item" .. (i + round) end
  local text = table.concat(parts, ",")
  for piece in text:gmatch("[^,]+") do pieces[#pieces + 1] = piece end
  for _, piece in ipairs(pieces) do total = total + #piece:sub(3, 5):upper() end
  for i = 1, #text do if byte(text, i) == 55 then total = total + 1 end end
end
print(total)
