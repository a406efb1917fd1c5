// What binutils say of a file, and what sonde says, for comparing the two.
import fs from 'node:fs';
import path from 'node:path';
import { buildDir, ok, run } from './support.mjs';

const hex = (text) => parseInt(text, 16);
const matches = (program, args, pattern) => [...run(program, args).stdout.matchAll(pattern)];

export const noDebugFiles = { env: { SONDE_DEBUG_PATH: '' } };
export const asInput = (addresses) => addresses.map((at) => `${at.toString(16)}\n`).join('');

// [{start, size, name, places: [[function, file, line]]}], one for each address.
export function lookUp(file, addresses, options = noDebugFiles) {
  const tool = path.join(buildDir, 'tests/name_addresses');
  return ok(tool, [file], { input: asInput(addresses), ...options })
    .stdout.split('\n')
    .filter(Boolean)
    .map((line) => JSON.parse(line))
    .map(([start, size, name, ...places]) => ({ start, size, name, places }));
}

// [{start, size, type, name}] for the functions that have a size.
export const symbols = (file, ...flags) =>
  matches('nm', ['-S', '--defined-only', ...flags, file], /^(\w+) (\w+) ([tTwWi]) ([^@\n]+)/gm).map(
    ([, start, size, type, name]) => ({ start: hex(start), size: hex(size), type, name }),
  );

export const unwindRanges = (file) =>
  matches('readelf', ['-wN', '-wf', file], /FDE .*pc=(\w+)\.\.(\w+)/g).map(([, start, end]) => ({
    start: hex(start),
    size: hex(end) - hex(start),
  }));

export function stubs(file, objdump = 'objdump') {
  const sections = ['.plt', '.plt.sec', '.plt.got', '.iplt'].flatMap((name) => ['-j', name]);
  return matches(objdump, ['-d', ...sections, file], /^(\w+) <(.+@plt)>:/gm).map(
    ([, start, name]) => ({ start: hex(start), name }),
  );
}

export const covering = (list, at) =>
  list.filter(({ start, size }) => at >= start && at < start + size);

export const buildId = (file) => ok('readelf', ['-n', file]).stdout.match(/Build ID: (\w+)/)[1];

export function debugPath(file, folder = '/usr/lib/debug') {
  const id = buildId(file);
  return `${folder}/.build-id/${id.slice(0, 2)}/${id.slice(2)}.debug`;
}

export const libraryPath = (name, ...flags) =>
  fs.realpathSync(ok('gcc', [...flags, `-print-file-name=${name}`]).stdout.trim());
