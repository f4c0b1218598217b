import io
import os
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import numpy as np
import pytest

import cinbox
from cinbox import Channel

SOURCE = """
struct Reading { string place  float[] values }
function produce(int count) {
    for (int i = 0; i < count; i++) {
        Reading reading
        reading.place = "p" + i
        reading.values = new float[2]
        reading.values[1] = i
        channel_send("out", reading)
    }
    channel_close("out")
}
function consume() -> string {
    Reading reading
    string seen = ""
    while (channel_wait("in")) {
        channel_receive_into("in", reading)
        seen += reading.place + ":" + reading.values[1] + " "
    }
    return seen
}
function echo() {
    int pair[2] = {channel_receive_int("in"), 2}
    channel_send("out", pair)
    channel_send("out", channel_receive_float("in"))
    channel_send("out", !channel_receive_bool("in"))
    channel_send("out", channel_receive_string("in") + "!")
    channel_send("out", channel_receive_strings("in"))
}
function main() -> int { return channel_receive_ints("in")[1] }
"""
VALUES = [None, True, -(2**63), 0.1, "é\udcff", Fraction(-1, 3), [[], [1]], {"a": {1: None}}]


@pytest.fixture(scope="module")
def program():
    return cinbox.compile(SOURCE)


def filled(*values):
    channel = Channel(len(values))
    for value in values:
        channel.send(value)
    channel.close()
    return channel


def test_a_channel_is_bounded_closable_and_copies():
    channel, numbers = Channel(2), [1]
    channel.send(numbers)
    channel.send((np.arange(2), np.float32(1)))
    numbers.append(2)
    with pytest.raises(TimeoutError):
        channel.send(3, timeout=0.01)
    assert channel.receive() == [1]
    channel.close()
    with pytest.raises(cinbox.ChannelClosedError):
        channel.send(3)
    assert list(channel) == [[[0, 1], 1.0]]
    with pytest.raises(TimeoutError):
        Channel().receive(timeout=0)


def test_only_plain_values_are_sent():
    for value, error in ((object(), TypeError), (2**63, OverflowError), ({frozenset(): 1}, TypeError)):
        with pytest.raises(error):
            Channel().send(value)


def test_values_move_between_threads_and_collectors(program):
    channel = Channel(1)
    producer = cinbox.VM(program, channels={"out": channel}, gc="arena", timeout=60)
    consumer = cinbox.VM(program, channels={"in": channel}, gc="refcount", collect_always=True, timeout=60)
    with ThreadPoolExecutor(1) as pool:
        pool.submit(producer.call, "produce", 3)
        assert consumer.call("consume") == "p0:0 p1:1 p2:2 "


def test_each_type_passes(program):
    out = Channel(5)
    cinbox.VM(program, channels={"in": filled(1, 2, False, "a", ["b"]), "out": out}).call("echo")
    assert [out.receive() for _ in range(5)] == [[1, 2], 2.0, True, "a!", ["b"]]
    assert program.run(channels={"in": filled([4, 5])}).exit_code == 5


@pytest.mark.parametrize(
    ("channels", "error", "phrase"),
    [
        ({}, cinbox.RunError, "Unknown channel: in"),
        ({"in": Channel()}, cinbox.TimeLimitError, "time limit"),
        ({"in": filled(1), "out": Channel(5)}, cinbox.ChannelClosedError, "closed"),
        ({"in": filled(1, 2), "out": Channel(1)}, cinbox.TimeLimitError, "time limit"),
        ({"in": filled("one")}, cinbox.RunError, "expected int, not str"),
    ],
)
def test_errors_name_the_line(program, channels, error, phrase):
    with pytest.raises(error, match=phrase) as raised:
        cinbox.VM(program, channels=channels, timeout=0.1).call("echo")
    assert "channel_" in raised.value.location.text


def test_a_programs_own_function_wins():
    source = "function channel_send(int n) -> int { return n }\nfunction main() -> int { return channel_send(3) }"
    assert cinbox.compile(source).run().exit_code == 3


def test_a_pipe_carries_a_channel():
    source, sink = os.pipe()
    with open(source, "rb") as pipe:
        incoming = Channel.from_stream(pipe)
        with Channel.to_stream(open(sink, "wb", buffering=0)) as outgoing:
            for value in [*VALUES, "x" * 200_000]:
                outgoing.send(value)
        assert list(incoming) == [*VALUES, "x" * 200_000]


@pytest.mark.parametrize(
    ("data", "phrase"),
    [
        (b"\1\0", "byte 5: it ends"),
        (b"\1\0\0\0?", "0x3f is not a tag"),
        (b"\2\0\0\0nn", "longer than its value"),
        (b"\xff\xff\xff\xff", "over the limit"),
        (b"\5\0\0\0l\xff\xff\xff\xff", "it ends"),
        (b"\0\4\0\0" + b"l\1\0\0\0" * 200, "nests more than"),
        (b"\x11\0\0\0r" + bytes(16), "denominator"),
        (b"\x0b\0\0\0m\1\0\0\0l\0\0\0\0n", "a key"),
    ],
    ids=range(8),
)
def test_bad_data_is_an_error_after_the_good(data, phrase):
    channel = Channel.from_stream(io.BytesIO(b"\1\0\0\0t" + data))
    assert channel.receive() is True
    with pytest.raises(cinbox.Error, match=phrase):
        channel.receive()
