// Embeds a module from `cinbox --emit wasm`: node host.mjs MODULE.wasm
// Its channels receive from standard input and send to standard output, in the wire format of docs/embedding.md.
// They carry ints, floats, bools, strings, and arrays of ints or floats. What the module prints goes to standard error.

import fs from "node:fs";
import { WASI } from "node:wasi";

// The wire. An int is a BigInt, a float a Number, and a string a Buffer.

function readExactly(count) {
  const bytes = Buffer.alloc(count);
  for (let at = 0, got; at < count; at += got) {
    if ((got = fs.readSync(0, bytes, at, count - at)) === 0) return undefined;
  }
  return bytes;
}

function readValue() {
  const header = readExactly(4);
  if (!header) return undefined;
  const frame = readExactly(header.readUInt32LE());
  if (!frame) throw new Error("the stream ends in the middle of a value");
  let at = 0;
  const take = (count) => frame.subarray(at, (at += count));
  const readers = {
    t: () => true,
    f: () => false,
    i: () => take(8).readBigInt64LE(),
    d: () => take(8).readDoubleLE(),
    s: () => take(take(4).readUInt32LE()),
    l: () => Array.from({ length: take(4).readUInt32LE() }, value),
  };
  const value = () => readers[take(1).toString()]();
  return value();
}

function packed(size, method, value) {
  const bytes = Buffer.alloc(size);
  bytes[method](value);
  return bytes;
}

const count = (length) => packed(4, "writeUInt32LE", length);

function pieces(value) {
  if (typeof value === "boolean") return [Buffer.from(value ? "t" : "f")];
  if (typeof value === "bigint") return [Buffer.from("i"), packed(8, "writeBigInt64LE", value)];
  if (typeof value === "number") return [Buffer.from("d"), packed(8, "writeDoubleLE", value)];
  if (Buffer.isBuffer(value)) return [Buffer.from("s"), count(value.length), value];
  return [Buffer.from("l"), count(value.length), ...value.flatMap(pieces)];
}

function writeValue(value) {
  const body = Buffer.concat(pieces(value));
  fs.writeFileSync(1, Buffer.concat([count(body.length), body]));
}

// The module's memory. A string is a reference to its length and the address of its bytes; a view is two words.

let guest;
const words = (Type, reference, length) => new Type(guest.memory.buffer, Number(reference), Number(length));

function stringBytes(reference) {
  const [length, address] = words(BigInt64Array, reference, 2);
  return Buffer.from(guest.memory.buffer, Number(address), Number(length));
}

function newString(bytes) {
  const reference = guest["cinbox.string"](BigInt(bytes.length));
  bytes.copy(stringBytes(reference));
  return reference;
}

const arrayOf = (Type, convert) => ({
  fromGuest: (reference, length) => Array.from(words(Type, reference, length)),
  toGuest(items) {
    const reference = guest["cinbox.array"](BigInt(items.length));
    words(Type, reference, items.length).set(items.map((item) => convert(item)));
    guest["cinbox.set_second"](BigInt(items.length));
    return reference;
  },
});

const TYPES = {
  int: { fromGuest: BigInt, toGuest: BigInt },
  float: { fromGuest: Number, toGuest: Number },
  bool: { fromGuest: Boolean, toGuest: Number },
  string: { fromGuest: stringBytes, toGuest: newString },
  int_array: arrayOf(BigInt64Array, BigInt),
  float_array: arrayOf(Float64Array, Number),
};

// Each use of a channel is an import named channel#VERB#TYPE, which takes the channel's name first.

let waiting;
const wait = () => (waiting ??= readValue()) !== undefined;

const VERBS = {
  wait: () => wait,
  close: () => () => fs.closeSync(1),
  send: (type) => (name, ...value) => writeValue(type.fromGuest(...value)),
  receive: (type) => () => {
    if (!wait()) throw new Error("the channel is closed");
    guest["cinbox.release"](); // The program has taken over what it received before.
    const value = waiting;
    waiting = undefined;
    return type.toGuest(value);
  },
};

const module = new WebAssembly.Module(fs.readFileSync(process.argv[2]));
const env = {};
for (const { name } of WebAssembly.Module.imports(module).filter((each) => each.module === "env")) {
  const [space, verb, type] = name.split("#");
  if (space !== "channel" || (type && !TYPES[type])) throw new Error(`this host does not supply ${name}`);
  env[name] = VERBS[verb](TYPES[type]);
}
const wasi = new WASI({ version: "preview1", args: process.argv.slice(2), stdout: 2 });
const instance = new WebAssembly.Instance(module, { ...wasi.getImportObject(), env });
guest = instance.exports;
process.exitCode = wasi.start(instance);
