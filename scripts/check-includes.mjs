// Checks the includes of src/: they point down the layers and sub-folders that CMakeLists.txt
// declares, and no module (a .c file with its .h) reaches itself through others. Also checks that
// only base/arch.* and the files arch_NAME.* name a processor.
// Usage: node scripts/check-includes.mjs [PROJECT_FOLDER]
import fs from 'node:fs';
import path from 'node:path';

process.chdir(process.argv[2] ?? new URL('..', import.meta.url).pathname);

/** @param {string} message */
function fail(message) {
  console.error(message);
  process.exitCode = 1;
}

/** Each folder of src/ with all that it may include. @type {Map<string, Set<string>>} */
const folders = new Map();
/** Each layer with all that its users may include. @type {Map<string, string[]>} */
const layers = new Map();
const declarations = fs.readFileSync('CMakeLists.txt', 'utf8').matchAll(/^sonde_(?:layer|agents)\(([^)]*)\)/gm);
for (const [, text] of declarations) {
  const [[name, ...uses], inner = []] = text.split('FOLDERS').map((part) => part.trim().split(/\s+/));
  const below = uses.flatMap((use) => layers.get(use) ?? []);
  for (const folder of inner.includes('.') ? inner : ['.', ...inner]) {
    below.push(path.join(name, folder));
    folders.set(path.join(name, folder), new Set(below));
  }
  layers.set(name, below);
}

/** Each module with those that it includes. @type {Map<string, Set<string>>} */
const modules = new Map();

/** @param {string} folder */
function checkFolder(folder) {
  for (const entry of fs.readdirSync(`src/${folder}`, { withFileTypes: true })) {
    const file = path.join(folder, entry.name);
    if (entry.isDirectory()) checkFolder(file);
    else if (!folders.has(folder)) fail(`src/${file}: CMakeLists.txt does not declare ${folder}`);
    else checkFile(file);
  }
}

/** The families of base/arch.h, by their constants, names and ELF machines. */
const families = [...fs.readFileSync('src/base/arch.h', 'utf8').matchAll(/X\(ARCH_(\w+), (\w+), ".*", (\w+)\)/g)];
const processors = [...families.flatMap((family) => family.slice(1)), 'arm64', 'amd64', 'i386'].join('|');
const namesProcessor = new RegExp(`^"(${processors})"$|^(\\w*_)?(${processors})(_\\w*)?$`, 'i');

/** Comments may speak of processors, and strings may hold symbols such as x86_64_start_kernel.
 * @param {string} file */
function checkProcessors(file) {
  if (/^base\/arch\.|\/arch_\w+\.[ch]$/.test(file)) return;
  const tokens = fs.readFileSync(`src/${file}`, 'utf8').match(/\/\*[^]*?\*\/|(["'])(\\.|.)*?\1|<asm\/.*>|\w+/g);
  for (const token of new Set(tokens))
    if (namesProcessor.test(token) || token === '<asm/perf_regs.h>')
      fail(`src/${file}: ${token} depends on the processor: put it behind the layer's arch.h`);
}

/** @param {string} file */
function checkFile(file) {
  checkProcessors(file);
  const [folder, module] = [path.dirname(file), file.replace(/\.\w+$/, '')];
  const used = modules.get(module) ?? new Set();
  modules.set(module, used);
  for (const [, other] of fs.readFileSync(`src/${file}`, 'utf8').matchAll(/^#include "(.*)\.h"/gm)) {
    if (other !== module) used.add(other);
    if (!folders.get(folder)?.has(path.dirname(other)))
      fail(`src/${file}: ${folder} may not include ${other}.h`);
  }
}

/** @type {Set<string>} */
const visited = new Set();

/** @param {string} module @param {string[]} trail the modules that lead to it */
function findCircles(module, trail) {
  if (trail.includes(module))
    fail(`include circle: ${[...trail.slice(trail.indexOf(module)), module].join(' > ')}`);
  if (visited.has(module)) return;
  visited.add(module);
  for (const other of modules.get(module) ?? []) findCircles(other, [...trail, module]);
}

checkFolder('');
for (const module of modules.keys()) findCircles(module, []);
