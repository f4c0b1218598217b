local letters = 0
for i = tonumber(arg[1]), 1, -1 do
  local text = "item " .. i
  letters = letters + #text + text:byte(6)
end
print(letters)
