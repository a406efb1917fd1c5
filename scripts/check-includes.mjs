// Fails if a file of src/ includes from a layer that CMakeLists.txt does not put below its own.
import fs from 'node:fs';

process.chdir(new URL('..', import.meta.url).pathname);
const declarations = fs.readFileSync('CMakeLists.txt', 'utf8').matchAll(/^sonde_layer\((.*)\)/gm);

/** Each layer with all that it may include. @type {Map<string, Set<string>>} */
const layers = new Map();
for (const [, words] of declarations) {
  const [name, ...uses] = words.split(' ');
  layers.set(name, new Set([name, ...uses.flatMap((use) => [...(layers.get(use) ?? [])])]));
}

for (const layer of fs.readdirSync('src')) {
  for (const name of fs.readdirSync(`src/${layer}`)) {
    const file = `src/${layer}/${name}`;
    for (const [, used] of fs.readFileSync(file, 'utf8').matchAll(/^#include "([^"/]+)\//gm)) {
      if (layers.get(layer)?.has(used)) continue;
      console.error(`${file}: ${layer} may not include ${used}`);
      process.exitCode = 1;
    }
  }
}
