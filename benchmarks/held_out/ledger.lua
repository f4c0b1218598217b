-- N months at a bank: transfers between accounts that are found by number, then interest and statements.

local format = string.format
local CUSTOMERS = 3000
local purposes = {"rent", "groceries", "salary", "invoice", "gift", "insurance"}
local seed = 1

local function roll(n)
  seed = seed * 48271 % 2147483647
  return seed % n
end

local Account = {}
Account.__index = Account

function Account:post(day, memo, cents)
  self.balance = self.balance + cents
  self.postings[#self.postings + 1] = {day = day, memo = memo, cents = cents}
end

function Account:print_statement()
  io.write("Account ", self.number, "\n")
  for _, posting in ipairs(self.postings) do
    io.write(format("  %02d %-28s%+10.2f\n", posting.day, posting.memo, posting.cents / 100))
  end
  io.write(format("  balance %.2f\n", self.balance / 100))
end

local bank = {accounts = {}, by_number = {}, refused = 0}

function bank:open(number, cents)
  local account = setmetatable({number = number, balance = 0, postings = {}}, Account)
  account:post(1, "opening deposit", cents)
  self.accounts[#self.accounts + 1] = account
  self.by_number[number] = account
end

function bank:transfer(day, from, to, cents, purpose)
  local payer, payee = self.by_number[from], self.by_number[to]
  if not payer or not payee or payer.balance < cents then
    self.refused = self.refused + 1
    return
  end
  payer:post(day, purpose .. " to " .. to, -cents)
  payee:post(day, purpose .. " from " .. from, cents)
end

-- One customer in ten takes statements on paper.
function bank:close_month()
  for _, account in ipairs(self.accounts) do
    account:post(30, "interest", math.floor(account.balance / 400))
    if account.number:sub(-1) == "7" then account:print_statement() end
    account.postings = {}
  end
end

local function account_number(customer)
  return format("GB%02d-%06d", customer % 97, customer)
end

for i = 0, CUSTOMERS - 1 do bank:open(account_number(i), roll(500000)) end
for _ = 1, tonumber(arg[1]) do
  for day = 1, 30 do
    for _ = 1, 400 do
      local from = account_number(roll(CUSTOMERS))
      local to = account_number(roll(CUSTOMERS + 30))
      local cents = 1 + roll(40000)
      bank:transfer(day, from, to, cents, purposes[1 + roll(#purposes)])
    end
  end
  bank:close_month()
end
print(format("%d transfers refused", bank.refused))
