// Runs Perfetto's trace processor, which is built as a web worker, under Node.
//   node perfetto_engine.js FOLDER_OF_THE_ENGINE
// Each line of input is {"trace": path} or {"sql": text}, and gets a line {error, cells, columns}.
const fs = require("fs"), path = require("path"), readline = require("readline"), vm = require("vm");

// From trace_processor.proto.
const APPEND = 1, FINALIZE = 2, QUERY = 3;
const NULL = 1, VARINT = 2, FLOAT = 3;

function varint(value) {
  return value < 128 ? [value] : [value % 128 + 128, ...varint(Math.floor(value / 128))];
}

function field(number, bytes) {
  return Buffer.concat([Buffer.from([...varint(number * 8 + 2), ...varint(bytes.length)]), bytes]);
}

function* varints(bytes, cursor = {at: 0}) {
  while (cursor.at < bytes.length) {
    let value = 0n, shift = 0n;
    do {
      value |= BigInt(bytes[cursor.at] & 127) << shift;
      shift += 7n;
    } while (bytes[cursor.at++] & 128);
    yield Number(BigInt.asIntN(64, value));
  }
}

// The values of one field, in a message whose fields are all varints or have lengths.
function values(bytes, number) {
  const found = [], cursor = {at: 0}, reader = varints(bytes, cursor);
  for (const tag of reader) {
    const value = reader.next().value;
    const content = tag % 8 ? bytes.subarray(cursor.at, cursor.at += value) : value;
    if (tag >> 3 === number) found.push(content);
  }
  return found;
}

function cellsOf(batch) {
  const joined = (number) => Buffer.concat(values(batch, number));
  const wholes = varints(joined(2)), reals = joined(3);
  const texts = joined(5).toString().split("\0").values();
  let real = 0;
  return [...varints(joined(1))].map((type) =>
    type === NULL ? null
    : type === VARINT ? wholes.next().value
    : type === FLOAT ? reals.readDoubleLE(8 * real++)
    : texts.next().value);
}

const folder = process.argv[2];
let replies = [], sequence = 0;
const port = {postMessage: (bytes) => replies.push(Buffer.from(bytes))};

function call(method, argument = Buffer.alloc(0)) {
  const head = Buffer.from([8, ...varint(++sequence), 16, method]);
  replies = [];
  port.onmessage({data: field(1, Buffer.concat([head, argument]))});
  return values(Buffer.concat(replies), 1);
}

function load(file) {
  const trace = fs.readFileSync(file), errors = [];
  for (let at = 0; at < trace.length; at += 1 << 24)
    for (const reply of call(APPEND, field(101, trace.subarray(at, at + (1 << 24)))))
      errors.push(...values(reply, 201).flatMap((result) => values(result, 2)));
  call(FINALIZE);
  return {error: errors.join("")};
}

function query(sql) {
  const results = call(QUERY, field(103, field(1, Buffer.from(sql)))).flatMap((r) => values(r, 203));
  const all = (number) => results.flatMap((result) => values(result, number));
  return {error: all(2).join(""), columns: all(1).length, cells: all(3).flatMap(cellsOf)};
}

console.log = console.warn = () => {};
Object.assign(globalThis, {
  self: globalThis,
  location: {href: ""},
  importScripts() {},
  XMLHttpRequest: class {
    open(_, name) { this.response = fs.readFileSync(path.join(folder, name)); }
    send() {}
  },
});
vm.runInThisContext(fs.readFileSync(path.join(folder, "engine_bundle.js"), "utf8"));
self.onmessage({data: port});

readline.createInterface({input: process.stdin}).on("line", (line) => {
  const request = JSON.parse(line);
  process.stdout.write(JSON.stringify(request.sql ? query(request.sql) : load(request.trace)) + "\n");
});
