"""examples/service, served by uvicorn on localhost."""

import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pytest

import cinbox

FOLDER = Path(__file__).parent.parent / "examples/service"
RULES = (FOLDER / "rules.cin").read_text()
ORDER = {"country": "DE", "items": [{"sku": "tea", "cents": 300, "quantity": 10}]}
QUOTE = {"cents": 3200, "notes": ["10% off tea", "shipping abroad"]}


@pytest.fixture(scope="module")
def client():
    cinbox.compile(RULES, folders=[FOLDER / "imports"], cache=False)  # A checkout builds its archive here, not later.
    command = [sys.executable, "-B", "-m", "uvicorn", "app:app", "--app-dir", FOLDER, "--port=0", "--no-access-log"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            url = next(found[0] for line in server.stderr if (found := re.search(r"http://127\.0\.0\.1:\d+", line)))
            with httpx.Client(base_url=f"{url}/tenants", timeout=60, trust_env=False) as client:
                assert client.put("/acme/rules", content=RULES).json() == {"warnings": []}
                yield client
        finally:
            server.kill()


def rules_that(statements):
    return f'import "./shop.cin"\nfunction price(Order order) -> Quote {{\n{statements}\nQuote quote\nreturn quote\n}}'


def test_each_tenant_has_its_own_rules_and_stock(client):
    assert client.post("/acme/price", json=ORDER).json() == QUOTE
    assert client.post("/other/price", json=ORDER).status_code == 404
    client.put("/other/rules", content=RULES).raise_for_status()
    assert client.post("/other/price", json=ORDER).json() == {"cents": 3500, "notes": ["shipping abroad"]}


@pytest.mark.parametrize(
    ("source", "line", "message"),
    [
        (rules_that("totl = 1"), 3, "Undefined variable: totl"),
        ("extern function other()\nfunction price() { other() }", 2, "Undefined label: other"),
        ("function cost() {}", 0, "Unknown function: price"),
        ('import "../rules.cin"', 1, "rules.cin"),
    ],
)
def test_wrong_rules_are_refused_and_the_old_ones_stay(client, source, line, message):
    response = client.put("/acme/rules", content=source)
    [error] = response.json()["detail"]
    assert (response.status_code, error["line"]) == (422, line) and message in error["message"]
    assert client.post("/acme/price", json=ORDER).json() == QUOTE


def test_long_rules_and_wrong_orders_are_refused(client):
    assert client.put("/acme/rules", content=" " * 100_000).status_code == 413
    assert client.post("/acme/price", json={"country": "DE"}).status_code == 422


@pytest.mark.parametrize(
    ("source", "kind"),
    [
        (rules_that("while (order.items.length > 0) {}"), "TimeLimitError"),
        (rules_that("int[] all = new int[order.items.length << 30]"), "HeapExhaustedError"),
        (rules_that("while (order.items.length > 0) println(1)"), "OutputLimitError"),
        (rules_that("println(order.items[5].sku)"), "RunError"),
        ("function price(int n) -> int { return n }", "Error"),
    ],
)
def test_rules_that_fail_do_not_disturb_another_tenant(client, source, kind):
    client.put("/careless/rules", content=source).raise_for_status()
    with ThreadPoolExecutor(8) as pool:
        responses = list(pool.map(lambda tenant: client.post(f"/{tenant}/price", json=ORDER), ["careless", "acme"] * 4))
    assert {(each.status_code, each.json()["detail"][0]["type"]) for each in responses[::2]} == {(422, kind)}
    assert [each.json() for each in responses[1::2]] == [QUOTE] * 4
