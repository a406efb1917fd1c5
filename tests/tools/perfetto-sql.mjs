// Perfetto's own trace processor, as an independent reader of sonde's traces.
// It is the WebAssembly build that scripts/fetch-perfetto installs, spoken to in its protobuf RPC.
// By hand: node tests/tools/perfetto-sql.mjs TRACE SQL...
import fs from 'node:fs';
import path from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';

const builds = [process.env.SONDE_BUILD, fileURLToPath(new URL('../../build', import.meta.url))];
const engine = builds
  .filter(Boolean)
  .map((build) => path.resolve(build, 'perfetto'))
  .find((folder) => fs.existsSync(path.join(folder, 'trace_processor.wasm')));

// False, or the reason for a test's `skip` option.
export const needsPerfetto = !engine && "needs Perfetto's trace processor: run scripts/fetch-perfetto, with micromamba";

// Field numbers and values of trace_processor.proto.
const STREAM = { message: 1 };
const RPC = { sequence: 1, method: 2, data: 101, query: 103, appended: 201, result: 203 };
const METHOD = { append: 1, finalize: 2, query: 3 };
const QUERY = { sql: 1 };
const RESULT = { columns: 1, error: 2, batches: 3 };
const BATCH = { types: 1, integers: 2, reals: 3, strings: 5 };
const CELL = { integer: 2, real: 3, string: 4 };

function varint(value) {
  const bytes = [];
  for (; value > 127; value = Math.floor(value / 128)) bytes.push((value % 128) | 128);
  return Buffer.from([...bytes, value]);
}

const numberField = (field, value) => Buffer.concat([varint(field << 3), varint(value)]);
const bytesField = (field, data) =>
  Buffer.concat([varint((field << 3) | 2), varint(data.length), data]);

class Reader {
  constructor(data) {
    this.data = data;
    this.at = 0;
  }

  varint() {
    let value = 0n;
    for (let shift = 0n; ; shift += 7n) {
      const byte = this.data[this.at++];
      value |= BigInt(byte & 127) << shift;
      if (byte < 128) return Number(BigInt.asIntN(64, value));
    }
  }

  take(size) {
    this.at += size;
    return this.data.subarray(this.at - size, this.at);
  }
}

// Gives each field's values by its number.
function decode(data) {
  const fields = {};
  for (const reader = new Reader(data); reader.at < data.length; ) {
    const tag = reader.varint();
    const fixedSize = { 1: 8, 5: 4 }[tag & 7];
    const value = tag & 7 ? reader.take(fixedSize ?? reader.varint()) : reader.varint();
    (fields[tag >> 3] ??= []).push(value);
  }
  return fields;
}

function decodeResult(data) {
  const result = decode(data);
  if (result[RESULT.error]) throw new Error(result[RESULT.error].toString());
  return result;
}

function cellsOf(batch) {
  const part = (field) => Buffer.concat(batch[field] ?? []);
  const integers = new Reader(part(BATCH.integers));
  const reals = new Reader(part(BATCH.reals));
  const strings = part(BATCH.strings).toString().split('\0').values();
  const readers = {
    [CELL.integer]: () => integers.varint(),
    [CELL.real]: () => reals.take(8).readDoubleLE(),
    [CELL.string]: () => strings.next().value,
  };
  return [...part(BATCH.types)].map((type) => readers[type]?.() ?? null);
}

// The engine expects to be a web worker, and fetches its WebAssembly with XMLHttpRequest.
async function startEngine() {
  class FileRequest {
    open(_method, name) {
      this.file = path.join(engine, name);
    }
    send() {
      this.response = new Uint8Array(fs.readFileSync(this.file)).buffer;
    }
  }
  const worker = { location: { href: 'file:///' } };
  const bundle = fs.readFileSync(path.join(engine, 'engine_bundle.js'), 'utf8');
  const quiet = { ...console, log() {}, warn() {} };
  const globals = { self: worker, importScripts() {}, XMLHttpRequest: FileRequest, console: quiet };
  new Function(...Object.keys(globals), bundle)(...Object.values(globals));
  const replies = [];
  const port = { postMessage: (data) => replies.push(Buffer.from(data)) };
  worker.onmessage({ data: port });
  await setTimeout(50); // its start ends in a timer of its own

  let sequence = 0;
  return (method, argument = Buffer.alloc(0)) => {
    const header = [numberField(RPC.sequence, sequence++), numberField(RPC.method, method)];
    const message = bytesField(STREAM.message, Buffer.concat([...header, argument]));
    port.onmessage({ data: new Uint8Array(message) });
    return decode(Buffer.concat(replies.splice(0)))[STREAM.message].map(decode);
  };
}

// Loads a trace of either format, and gives a function from SQL to rows, each an array.
export async function loadTrace(file) {
  const call = await startEngine();
  call(METHOD.append, bytesField(RPC.data, fs.readFileSync(file)))[0][RPC.appended]?.forEach(
    decodeResult,
  );
  call(METHOD.finalize);
  return (sql) => {
    const query = bytesField(RPC.query, bytesField(QUERY.sql, Buffer.from(sql)));
    const results = call(METHOD.query, query).map((reply) => decodeResult(reply[RPC.result][0]));
    const width = results[0][RESULT.columns].length;
    const batches = results.flatMap((result) => result[RESULT.batches] ?? []);
    const cells = batches.map(decode).flatMap(cellsOf);
    return Array.from({ length: cells.length / width }, (_, row) =>
      cells.slice(row * width, (row + 1) * width),
    );
  };
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  if (needsPerfetto) throw new Error(needsPerfetto);
  const query = await loadTrace(process.argv[2]);
  for (const sql of process.argv.slice(3)) console.log(JSON.stringify(query(sql)));
}
