local function label(it)
    local s = it.sku:upper() .. " x" .. it.qty
    if it.qty > 10 then s = s .. " (bulk)" end
    return s
end
function total(items, code)
    local sum, lines = 0, ""
    for _, it in ipairs(items) do
        local cost = it.qty * it.price
        if it.sku:sub(1, 2) == "ab" then cost = cost * 0.9 end
        sum = sum + cost
        lines = lines .. label(it) .. ": " .. cost .. "\n"
    end
    if code == "SAVE" then sum = sum - 5 end
    return lines .. "total " .. sum
end
