"""The report's table of calls with records, beside lupa's Lua 5.4 with its conversion both ways. Needs lupa."""

import timeit
from collections.abc import Callable
from typing import Any

from lupa.lua54 import LuaRuntime
from timing import Settings, table

import cinbox

CIN = """
    struct Customer { string name; string tier; string country }
    struct Item { string sku; float price; int count }
    struct Order { int id; Customer customer; list<Item> items }
    struct Quote { float total; string tier }
    struct Line { string sku; float total }
    struct Commit { string id; string message; Customer author; list<string> files }
    struct Push { string ref; list<Commit> commits }

    function price(Order order) -> Quote {
        float total = 0
        for (Item item : order.items) total += item.price * item.count
        return {total, order.customer.tier}
    }
    function lines(Order order) -> list<Line> {
        list<Line> lines
        for (Item item : order.items) lines.push({item.sku, item.price * item.count})
        return lines
    }
    function mark_up(Order order) -> Order {
        for (int row = 0; row < order.items.length; row++) order.items[row].price += 1
        return order
    }
    function touched(Push push) -> map<string, int> {
        map<string, int> counts
        for (Commit commit : push.commits) counts[commit.author.name] += commit.files.length
        return counts
    }
"""
CHILL = """
    (defunc price [order]
      (let total 0)
      (for item in (at order "items") (let total (+ total (* (at item "price") (at item "count")))))
      {"total" total "tier" (at (at order "customer") "tier")})
    (defunc lines [order]
      (foreach (function [item] {"sku" (at item "sku") "total" (* (at item "price") (at item "count"))})
               (at order "items")))
    (defunc mark_up [order]
      (for item in (at order "items") (set item "price" (+ (at item "price") 1)))
      order)
    (defunc touched [push]
      (let counts {})
      (for commit in (at push "commits")
        (let name (at (at commit "author") "name"))
        (set counts name (+ (if (has counts name) (at counts name) else 0) (size (at commit "files")))))
      counts)
"""
LUA = """{
    price = function(order)
        local total = 0
        for _, item in ipairs(order.items) do total = total + item.price * item.count end
        return {total = total, tier = order.customer.tier}
    end,
    lines = function(order)
        local lines = {}
        for row, item in ipairs(order.items) do lines[row] = {sku = item.sku, total = item.price * item.count} end
        return lines
    end,
    mark_up = function(order)
        for _, item in ipairs(order.items) do item.price = item.price + 1 end
        return order
    end,
    touched = function(push)
        local counts = {}
        for _, commit in ipairs(push.commits) do
            counts[commit.author.name] = (counts[commit.author.name] or 0) + #commit.files
        end
        return counts
    end,
}"""


def customer(number: int) -> dict[str, str]:
    return {"name": f"Customer {number}", "tier": "gold", "country": "FR"}


def order(size: int) -> dict[str, Any]:
    items = [{"sku": f"SKU-{row}", "price": 1.5 * row, "count": row % 4 + 1} for row in range(size)]
    return {"id": 17, "customer": customer(1), "items": items}


def push(size: int) -> dict[str, Any]:
    """Some of its parts are equal, so the host must see whether they are shared. The program ignores the `url`."""
    commits = [
        {
            "id": f"{row * 2654435761:040x}",
            "url": f"https://example.com/commits/{row}",
            "message": f"Fix the {row}th fault",
            "author": customer(row % 3),
            "files": [f"src/file{number}.cin" for number in range(row % 4)],
        }
        for row in range(size)
    ]
    return {"ref": "main", "commits": commits}


JOBS = {
    "Price an order": ("price", order),
    "Make its lines": ("lines", order),
    "Change it and return it": ("mark_up", order),
    "Sum up a webhook": ("touched", push),
}


def lua_function(name: str) -> Callable[[Any], Any]:
    """A function of Python's values. lupa converts the argument itself, but gives a table back as a proxy."""
    lua = LuaRuntime()
    function, table_type = lua.eval(LUA)[name], type(lua.table())

    def from_lua(value: Any) -> Any:
        if len(value):
            return [from_lua(item) if type(item) is table_type else item for item in value.values()]
        return {key: from_lua(item) if type(item) is table_type else item for key, item in value.items()}

    return lambda value: from_lua(function(lua.table_from(value, recursive=True)))


def records(settings: Settings) -> str:
    machines = [
        cinbox.VM(cinbox.compile(CIN), timeout=60),
        cinbox.VM(cinbox.compile(CHILL, language="chill"), timeout=60),
    ]

    def microseconds(function: Callable[[Any], Any], value: Any, size: int) -> float:
        number, rounds = 2000 // size, 1 if settings.small else 40
        return 1e6 * min(timeit.repeat(lambda: function(value), number=number, repeat=rounds)) / number

    rows = []
    for job, (name, make) in JOBS.items():
        functions = [*(vm.function(name) for vm in machines), lua_function(name)]
        for size in (3, 20, 500):
            results = [function(make(size)) for function in functions]
            assert results[0] == results[1] == results[2], job
            cin, chill, lupa = (microseconds(function, make(size), size) for function in functions)
            rows.append((job, str(size), cin, chill, lupa, lupa / cin, lupa / chill))
    return table(["Job", "Items", "CIN, µs", "Chill, µs", "lupa, µs", "CIN's speed", "Chill's speed"], rows)
