// Input past a stated limit, most of it endless, is refused or cut under a cap on memory.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';
import * as support from './support.mjs';

const { buildDir, needs, needsSampling, ok, run, scratchPath, sondePath } = support;
const skip = needs('prlimit');
const recording = scratchPath('run.sonde');
ok(`${buildDir}/tests/make_run`, [recording, '0', '100']);

// In the script, `sonde` runs under the cap and $0 is a small recording.
const capped = (script) =>
  run('sh', ['-c', `sonde() { prlimit --as=200000000 "$SONDE" "$@"; }; ${script}`, recording], {
    env: { SONDE: sondePath },
  });

const header = "echo 'app 1 1.0: 1 cpu-clock:'";
const manyEvents = Array.from({ length: 65 }, (_, i) => `cpu-clock/name=e${i}/`).join(',');

for (const [what, script, message, reason] of [
  ['a line without end', "yes | tr -d '\\n' | sonde report -", /line 1 is longer than the limit/],
  ['text without a sample', 'yes | sonde report -', /is not a recording.*line 1 is "y"/],
  ['bytes that are no text', 'cat "$SONDE" | head -c 500000 | sonde report -', /is not a recording/],
  ['ever new events', "seq inf | sed 's/.*/a 1 1.0: 1 e&: 4 f (x)/' | sonde report -", /limit of 4096 events/],
  ['rules without end', 'sonde report "$0" --view categories --rules /dev/zero', /the limit is/],
  ['probes without end', 'sonde record --probes /dev/zero -- true', /the limit is/, needsSampling],
  ['65 events', `sonde record -e ${manyEvents} -- true`, /more than 64 events/],
  ['a very long event', `sonde record -e ${'x'.repeat(2000)} -- true`, /1,?024/],
])
  test(`${what} is refused`, { skip: skip || reason }, () => {
    const { status, stderr } = capped(script);
    assert.match(stderr, message);
    assert.ok(status === 1 || status === 2, `the status is ${status}`);
  });

test('a stack of a million frames keeps its inner 4,096', { skip }, () => {
  const frames = "yes '\t400 f (/bin/app)' | head -n 1000000";
  const { stdout } = capped(`(${header}; ${frames}) | sonde export - --to folded -o -`);
  assert.equal(stdout, `app;[truncated]${';f'.repeat(4096)} 1\n`);
});

test('a name of nearly a megabyte is counted', { skip }, () => {
  const frame = "printf '\\t400 _Z%0900000d (/bin/app)\\n' 1";
  const { stdout } = capped(`(${header}; ${frame}) | sonde report - --view symbols --format json`);
  assert.deepEqual(JSON.parse(stdout).rows.map((row) => row.samples), [[1]]);
});

test('a chunk that claims four gigabytes counts as damaged', { skip }, () => {
  const bytes = fs.readFileSync(recording);
  const last = bytes.lastIndexOf('\xf5SCK\x02', undefined, 'latin1');
  bytes.fill(0xff, last + 8, last + 16);
  fs.writeFileSync(`${recording}.huge`, bytes);
  const { status, stdout } = capped('sonde report "$0.huge"');
  assert.equal(status, 0);
  assert.match(stdout, /damaged/);
  assert.match(stdout, /^lost +whatever the unreadable parts held/m);
});
