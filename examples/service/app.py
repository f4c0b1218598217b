"""A pricing service whose tenants upload their own rules.

A tenant's rules are compiled once, when they are uploaded. Each order is priced in a new VM, so orders run side by side
and leave nothing behind for the next.
"""

import asyncio
from functools import partial
from pathlib import Path

from fastapi import FastAPI, HTTPException, Request
from pydantic import BaseModel, Field

import cinbox

IMPORTS = Path(__file__).parent / "imports"  # The only files that rules can import, besides the library.
MOST_SOURCE_BYTES = 64 << 10
LIMITS: cinbox.InstanceOptions = {
    "cpu_timeout": 0.05,  # The rules' own work. A slow warehouse is not held against them.
    "timeout": 2,
    "mem_size": 16 << 20,
    "max_output": 4096,
}

app = FastAPI(title="Pricing rules")
programs: dict[str, cinbox.Program] = {}


class Item(BaseModel):
    sku: str
    cents: int = Field(ge=0, le=10**9)
    quantity: int = Field(ge=1, le=10**6)


class Order(BaseModel):
    country: str
    items: list[Item] = Field(max_length=1000)


class Quote(BaseModel):
    cents: int
    notes: list[str]


async def stock(tenant: str, sku: str) -> int:
    """Stands for a query of the tenant's database."""
    await asyncio.sleep(0.01)
    return {("acme", "tea"): 500, ("acme", "cup"): 20}.get((tenant, sku), 0)


async def new_vm(tenant: str, program: cinbox.Program) -> cinbox.VM:
    """A VM whose host function sees only this tenant's data."""
    return await cinbox.VM.acreate(program, host={"stock": partial(stock, tenant)}, **LIMITS)


def described(error: cinbox.Error) -> dict[str, object]:
    return {"type": type(error).__name__, "message": error.message, "line": error.line, "hint": error.hint}


def refusal(error: cinbox.Error) -> HTTPException:
    errors = error.errors if isinstance(error, cinbox.CompileError) else [error]
    return HTTPException(422, [described(each) for each in errors])


async def read_source(request: Request) -> bytes:
    source = b""
    async for piece in request.stream():
        source += piece
        if len(source) > MOST_SOURCE_BYTES:
            raise HTTPException(413, f"Rules may have at most {MOST_SOURCE_BYTES} bytes")
    return source


@app.put("/tenants/{tenant}/rules")
async def upload_rules(tenant: str, request: Request) -> dict[str, object]:
    """Replaces the tenant's rules. If the new ones are wrong, the old ones stay."""
    source = await read_source(request)
    try:
        program = await cinbox.acompile(source, name="rules.cin", folders=[IMPORTS], compile_timeout=5)
        with await new_vm(tenant, program) as vm:  # This finds an unknown host function, and a global that fails.
            vm.function("price")
    except cinbox.Error as error:
        raise refusal(error) from None
    programs[tenant] = program
    return {"warnings": [described(warning) for warning in program.warnings]}


@app.post("/tenants/{tenant}/price")
async def price_order(tenant: str, order: Order) -> Quote:
    """Prices the order by the tenant's rules."""
    if tenant not in programs:
        raise HTTPException(404, "This tenant has no rules")
    try:
        with await new_vm(tenant, programs[tenant]) as vm:
            return Quote.model_validate(await vm.acall("price", order.model_dump()))
    except cinbox.Error as error:
        raise refusal(error) from None
    except (TypeError, ValueError):
        raise refusal(cinbox.Error("The rules must define price(Order order) -> Quote")) from None
