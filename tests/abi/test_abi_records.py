"""Records come back from plain data as they were."""

import marshal
import pickle

import pytest

from cinbox.abi.signatures import (
    INT,
    STRING,
    VOID,
    ArrayKind,
    Field,
    Kind,
    OpaqueKind,
    RangeKind,
    Signature,
    StructKind,
    ViewKind,
)
from cinbox.abi.tables import Export, HostImport, Site, SourceCall, SourceFile

POINT = StructKind("Point", 24, [Field("name", 0, STRING), Field("at", 8, ArrayKind(INT, 2))])
RECORDS = [
    INT,
    RangeKind(-128, 127),
    ViewKind(OpaqueKind("Tree")),
    POINT,
    Signature([ViewKind(POINT), INT], VOID),
    Export(3, Signature([], POINT)),
    HostImport("extern#log", Signature([STRING], VOID)),
    SourceFile("a.cin", "/a.cin", "user", 1, has_text=True),
    Site((SourceCall("inner", 5), SourceCall("outer", 9)), 2, fault="index", constants=(None, 4)),
]


@pytest.mark.parametrize("record", RECORDS, ids=repr)
def test_a_stored_record_equals_itself_and_no_other(record):
    marshalled = type(record).from_plain(marshal.loads(marshal.dumps(record.to_plain())))
    for copy in marshalled, pickle.loads(pickle.dumps(record)):
        assert [each for each in RECORDS if each == copy] == [record]
        assert hash(copy) == hash(record)


def test_a_loaded_kind_has_its_parts():
    field = Kind.from_plain(POINT.to_plain()).fields[1]
    assert (field.name, field.offset, field.kind.length) == ("at", 8, 2)
    assert field.kind.element is INT
