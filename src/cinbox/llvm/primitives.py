"""LLVM's instructions for each primitive, by its WebAssembly name.

In a template, `{0}` and `{1}` are the operands and `{r}` is the result; `{r}a` and so on are scratch values.
No float instruction carries a fast-math flag, so LLVM neither reorders nor fuses them.
"""

from __future__ import annotations

TYPES = {"i1": "i1", "i32": "i32", "i64": "i64", "f32": "float", "f64": "double", "v128": "<2 x i64>", "": "void"}


class Primitive:
    """The LLVM types of a primitive's operands and result, and the template of its instructions."""

    def __init__(self, operands: tuple[str, ...], result: str, template: str) -> None:
        self.operands = operands
        self.result = result
        self.template = template


def _intrinsic(name: str, result: str, *operands: str, extra: str = "") -> Primitive:
    """LLVM declares its intrinsics by itself, and finds their overloads from the types."""
    listed = ", ".join(f"{type} {{{number}}}" for number, type in enumerate(operands))
    return Primitive(operands, result, f"{{r}} = call {result} @llvm.{name}({listed}{extra})")


def _binary(instruction: str, type: str, result: str = "") -> Primitive:
    return Primitive((type, type), result or type, f"{{r}} = {instruction} {type} {{0}}, {{1}}")


def _conversion(instruction: str, source: str, result: str) -> Primitive:
    return Primitive((source,), result, f"{{r}} = {instruction} {source} {{0}} to {result}")


def _integer_rows(t: str) -> dict[str, Primitive]:
    rows = {name: _binary(name, t) for name in "add sub mul and or xor".split()}
    rows |= {name: _binary(f"icmp {name}", t, "i1") for name in ("eq", "ne")}
    for sign in "su":
        rows |= {f"{name}_{sign}": _binary(f"icmp {sign}{name}", t, "i1") for name in "lt gt le ge".split()}
    for name, shift in (("shl", "shl"), ("shr_s", "ashr"), ("shr_u", "lshr")):
        template = f"{{r}}a = and {t} {{1}}, {int(t[1:]) - 1}\n{{r}} = {shift} {t} {{0}}, {{r}}a"
        rows[name] = Primitive((t, t), t, template)
    for name in "lr":
        rows[f"rot{name}"] = Primitive((t, t), t, f"{{r}} = call {t} @llvm.fsh{name}({t} {{0}}, {t} {{0}}, {t} {{1}})")
    for bits in (8, 16, 32) if t == "i64" else (8, 16):
        template = f"{{r}}a = trunc {t} {{0}} to i{bits}\n{{r}} = sext i{bits} {{r}}a to {t}"
        rows[f"extend{bits}_s"] = Primitive((t,), t, template)
    # The processor traps on MIN % -1, where WebAssembly gives 0.
    remainder = f"{{r}}a = icmp eq {t} {{1}}, -1\n{{r}}b = select i1 {{r}}a, {t} 1, {t} {{1}}\n"
    return rows | {
        "div_s": _binary("sdiv", t),
        "div_u": _binary("udiv", t),
        "rem_u": _binary("urem", t),
        "rem_s": Primitive((t, t), t, remainder + f"{{r}} = srem {t} {{0}}, {{r}}b"),
        "eqz": Primitive((t,), "i1", f"{{r}} = icmp eq {t} {{0}}, 0"),
        "clz": _intrinsic("ctlz", t, t, extra=", i1 false"),
        "ctz": _intrinsic("cttz", t, t, extra=", i1 false"),
        "popcnt": _intrinsic("ctpop", t, t),
    }


def _float_rows(t: str) -> dict[str, Primitive]:
    unary = {"abs": "fabs", "nearest": "roundeven", **{name: name for name in "ceil floor trunc sqrt".split()}}
    binary = {"min": "minimum", "max": "maximum", "copysign": "copysign"}
    return {
        **{name: _binary(f"f{name}", t) for name in "add sub mul div".split()},
        **{name: _binary(f"fcmp o{name}", t, "i1") for name in "eq lt gt le ge".split()},
        **{name: _intrinsic(intrinsic, t, t) for name, intrinsic in unary.items()},
        **{name: _intrinsic(intrinsic, t, t, t) for name, intrinsic in binary.items()},
        "ne": _binary("fcmp une", t, "i1"),
        "neg": Primitive((t,), t, f"{{r}} = fneg {t} {{0}}"),
    }


def _conversion_rows() -> dict[str, Primitive]:
    rows = {
        "i32.wrap_i64": _conversion("trunc", "i64", "i32"),
        "i64.extend_i32_s": _conversion("sext", "i32", "i64"),
        "i64.extend_i32_u": _conversion("zext", "i32", "i64"),
        "f32.demote_f64": _conversion("fptrunc", "double", "float"),
        "f64.promote_f32": _conversion("fpext", "float", "double"),
    }
    for real in ("f32", "f64"):
        same_size = f"i{real[1:]}"
        rows[f"{same_size}.reinterpret_{real}"] = _conversion("bitcast", TYPES[real], same_size)
        rows[f"{real}.reinterpret_{same_size}"] = _conversion("bitcast", same_size, TYPES[real])
        for whole in ("i32", "i64"):
            for sign in "su":
                rows[f"{real}.convert_{whole}_{sign}"] = _conversion(f"{sign}itofp", whole, TYPES[real])
                rows[f"{whole}.trunc_sat_{real}_{sign}"] = _intrinsic(f"fpto{sign}i.sat", whole, TYPES[real])
    return rows


def _vector_rows() -> dict[str, Primitive]:
    """A vector is held as two integers, and a comparison fills its lanes with ones or zeros."""
    whole, real = TYPES["v128"], "<2 x double>"
    rows = {f"v128.{name}": _binary(name, whole) for name in ("and", "or", "xor")}
    for prefix, lanes, scalars in (("i64x2", whole, _integer_rows("i64")), ("f64x2", real, _float_rows("double"))):
        for name in scalars.keys() & "add sub mul div eq ne lt gt le ge lt_s gt_s le_s ge_s abs neg sqrt".split():
            scalar = scalars[name]
            casts = "".join(f"{{r}}{n}x = bitcast {whole} {{{n}}} to {lanes}\n" for n in range(len(scalar.operands)))
            operation = scalar.template.format("{r}0x", "{r}1x", r="{r}a").replace(scalar.operands[0], lanes)
            back = "sext <2 x i1>" if scalar.result == "i1" else f"bitcast {lanes}"
            template = f"{casts}{operation}\n{{r}} = {back} {{r}}a to {whole}"
            rows[f"{prefix}.{name}"] = Primitive((whole,) * len(scalar.operands), whole, template)
        lane = scalars["add"].result
        template = f"{{r}}a = insertelement {lanes} poison, {lane} {{0}}, i32 0\n"
        template += (
            f"{{r}}b = insertelement {lanes} {{r}}a, {lane} {{0}}, i32 1\n{{r}} = bitcast {lanes} {{r}}b to {whole}"
        )
        rows[f"{prefix}.splat"] = Primitive((lane,), whole, template)
    blend = f"{{r}}a = icmp slt {whole} {{0}}, zeroinitializer\n"
    blend += f"{{r}} = select <2 x i1> {{r}}a, {whole} {{1}}, {whole} {{2}}"
    return rows | {
        **{
            f"i64x2.lane{n}": Primitive((whole,), "i64", f"{{r}} = extractelement {whole} {{0}}, i32 {n}")
            for n in (0, 1)
        },
        "i64x2.neg": Primitive((whole,), whole, f"{{r}} = sub {whole} zeroinitializer, {{0}}"),
        "v128.select": Primitive((whole,) * 3, whole, blend),
    }


PRIMITIVES = {
    **_vector_rows(),
    **{f"{type}.{name}": row for type in ("i32", "i64") for name, row in _integer_rows(type).items()},
    **{f"{type}.{name}": row for type in ("f32", "f64") for name, row in _float_rows(TYPES[type]).items()},
    **_conversion_rows(),
}

# A bool is one bit here, so these stand for the i32 primitives where every operand is one.
LOGIC = {
    **{f"i32.{name}": _binary(name, "i1") for name in ("and", "or", "xor")},
    "i32.eqz": Primitive(("i1",), "i1", "{r} = xor i1 {0}, true"),
    "i64.extend_i32_u": _conversion("zext", "i1", "i64"),
}
