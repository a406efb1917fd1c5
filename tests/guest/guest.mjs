// Runs steps in the emulated aarch64 machine. They share the scratch folder with the tests, so
// what the guest records is reported on by this machine's sonde.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { compile, needs, ok, root, scratch } from '../cli/support.mjs';

export const compiler = 'aarch64-linux-gnu-gcc';
export const needsGuest = needs('qemu-system-aarch64', compiler, 'cpio', 'apt-get');

export const crossCompile = (source, flags = []) => compile(source, { flags, compiler });

// Boots once and runs each step, a shell command in which $out is the recording to write.
// Gives a function from a step's name to its {file, output}, which checks its exit status.
export function boot(options, steps) {
  const lines = Object.entries(steps).map(
    ([name, command]) =>
      `(export out=/tmp/${name}.sonde; ${command}) >${name}.log 2>&1; echo $? >${name}.status`,
  );
  const script = path.join(scratch, 'steps.sh');
  fs.writeFileSync(script, [...lines, 'cp /tmp/*.sonde .', ''].join('\n'));
  ok(path.join(root, 'scripts/guest'), [...options, script], { timeout: 1_800_000 });

  return (name, status = 0) => {
    const read = (suffix) => fs.readFileSync(path.join(scratch, `${name}.${suffix}`), 'utf8');
    const output = read('log');
    assert.equal(Number(read('status')), status, output);
    return { file: path.join(scratch, `${name}.sonde`), output };
  };
}
