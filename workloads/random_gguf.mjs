#!/usr/bin/env node
// Writes a small llama model with random Q8_0 weights, so that llama-bench has real work to do.
// The model says nothing sensible; its arithmetic is that of a real one.
//
//   workloads/random_gguf.mjs model.gguf
//   llama-bench -m model.gguf -t 2 -p 256 -n 128 -r 2
import fs from 'node:fs';

const [WIDTH, HIDDEN, LAYERS, HEADS, VOCABULARY] = [512, 1536, 8, 8, 8192];
const ALIGNMENT = 32;
const TENSOR = { f32: 0, q8: 8 };
const VALUE = { u32: 4, f32: 6, text: 8 };
// A Q8_0 block is a half-precision scale, here 0.0005, and 32 signed bytes.
const Q8 = { weights: 32, bytes: 34, scale: 0x1019 };

/** @param {number} value */
const u32 = (value) => Buffer.from(Uint32Array.of(value).buffer);
/** @param {number} value */
const u64 = (value) => Buffer.from(BigUint64Array.of(BigInt(value)).buffer);
/** @param {number} value */
const f32 = (value) => Buffer.from(Float32Array.of(value).buffer);
/** @param {string} value */
const text = (value) => Buffer.concat([u64(value.length), Buffer.from(value)]);
/** @param {Buffer} bytes */
const padded = (bytes) => Buffer.concat([bytes], Math.ceil(bytes.length / ALIGNMENT) * ALIGNMENT);

/** @param {[string, string | number]} entry */
function setting([key, value]) {
  if (typeof value === 'string') return [text(key), u32(VALUE.text), text(value)];
  if (Number.isInteger(value)) return [text(key), u32(VALUE.u32), u32(value)];
  return [text(key), u32(VALUE.f32), f32(value)];
}

let seed = 1;
/** @param {number[]} shape */
function weights(shape) {
  if (shape.length === 1) return Buffer.alloc(4 * shape[0], f32(1));
  const bytes = Buffer.alloc(((shape[0] * shape[1]) / Q8.weights) * Q8.bytes);
  for (let at = 0; at < bytes.length; at += 2) {
    seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0;
    bytes.writeUInt16LE(at % Q8.bytes ? seed >>> 16 : Q8.scale, at);
  }
  return bytes;
}

function tensorShapes() {
  const layer = {
    attn_norm: [WIDTH],
    attn_q: [WIDTH, WIDTH],
    attn_k: [WIDTH, WIDTH],
    attn_v: [WIDTH, WIDTH],
    attn_output: [WIDTH, WIDTH],
    ffn_norm: [WIDTH],
    ffn_gate: [WIDTH, HIDDEN],
    ffn_up: [WIDTH, HIDDEN],
    ffn_down: [HIDDEN, WIDTH],
  };
  const shapes = new Map([
    ['token_embd', [WIDTH, VOCABULARY]],
    ['output_norm', [WIDTH]],
    ['output', [WIDTH, VOCABULARY]],
  ]);
  for (let index = 0; index < LAYERS; index++)
    for (const [name, shape] of Object.entries(layer)) shapes.set(`blk.${index}.${name}`, shape);
  return shapes;
}

function model() {
  const settings = Object.entries({
    'general.architecture': 'llama',
    'llama.context_length': 2048,
    'llama.embedding_length': WIDTH,
    'llama.feed_forward_length': HIDDEN,
    'llama.block_count': LAYERS,
    'llama.attention.head_count': HEADS,
    'llama.attention.layer_norm_rms_epsilon': 1e-5,
    'llama.vocab_size': VOCABULARY,
    'tokenizer.ggml.model': 'none',
  });
  const shapes = tensorShapes();
  const head = [Buffer.from('GGUF'), u32(3), u64(shapes.size), u64(settings.length)];
  head.push(...settings.flatMap(setting));
  const tensors = [];
  let offset = 0;
  for (const [name, shape] of shapes) {
    const type = shape.length === 1 ? TENSOR.f32 : TENSOR.q8;
    head.push(text(`${name}.weight`), u32(shape.length), ...shape.map(u64), u32(type), u64(offset));
    const tensor = padded(weights(shape));
    tensors.push(tensor);
    offset += tensor.length;
  }
  return Buffer.concat([padded(Buffer.concat(head)), ...tensors]);
}

if (process.argv.length === 3) {
  fs.writeFileSync(process.argv[2], model());
} else {
  console.error('usage: random_gguf.mjs OUT.gguf');
  process.exitCode = 2;
}
