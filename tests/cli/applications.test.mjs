// Which program each sample belongs to, and what headers say of a recording of several programs.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { before, describe, test } from 'node:test';
import { gunzipSync } from 'node:zlib';
import { start } from './background.mjs';
import { assertNear, compile, needs, needsSampling, ok, record, scratchPath, sondeOk } from './support.mjs';

const [one, two] = ['one', 'two'].map((end) =>
  compile('exec_chain.c', { name: `a_very_long_program_name_${end}` }),
);
const chain = [one, '0.2', two, '0.4'];

// Samples by application, from the lines of opreport that are not indented by a tab.
function applications(file) {
  const lines = sondeOk(['opreport', '-n', '-f', `archive:${file}`]).stdout.matchAll(/^ *(\d+) +[\d.]+ (.+)$/gm);
  return Object.fromEntries([...lines].map(([, samples, name]) => [name, Number(samples)]));
}

function assertShares(file, percentOfOne) {
  const samples = applications(file);
  assert.deepEqual(Object.keys(samples).filter((name) => samples[name] > 5).sort(), [one, two]);
  assertNear((100 * samples[one]) / (samples[one] + samples[two]), percentOfOne, 6);
}

describe('applications', { skip: needsSampling }, () => {
  let both, second, merged;
  before(() => {
    both = record(['--name', 'both', '--', ...chain]).file;
    second = record(['--', two, '0.2']).file;
    merged = scratchPath('merged.sonde');
    sondeOk(['merge', both, second, '-o', merged]);
  });

  test('follow exec and fork, whatever the process calls itself', () => assertShares(both, 100 / 3));

  test('survive a merge', () => assertShares(merged, 25));

  test('are known in perf.data', { skip: needs('perf') }, () => {
    const file = scratchPath('perf.data');
    ok('perf', ['record', '-N', '-e', 'cpu-clock', '-F', '999', '-o', file, '--', ...chain]);
    assertShares(file, 100 / 3);
  });

  test('are known for a process that was running', () => {
    const behave = compile('behave.c', { name: 'a_very_long_program_name_three' });
    const target = start(behave, ['spin', '1']);
    const { file } = record(['-p', String(target.pid)]);
    assert.deepEqual(Object.keys(applications(file)), [behave]);
  });

  test('every header of a merged recording names all its commands', () => {
    const commands = `${chain.join(' ')}; ${two} 0.2`;
    const [page, profile] = ['page.html', 'profile.pb.gz'].map(scratchPath);
    sondeOk(['export', merged, '--to', 'html', '-o', page]);
    sondeOk(['export', merged, '--to', 'pprof', '-o', profile]);
    assert.ok(fs.readFileSync(page, 'utf8').includes(`<p class=command>${commands}</p>`));
    assert.ok(gunzipSync(fs.readFileSync(profile)).includes(commands));
    const [heading] = sondeOk(['report', merged]).stdout.split('\n');
    assert.match(heading, new RegExp(`^Run +${path.parse(merged).name}, `));
    assert.ok(heading.endsWith('_two 0.2'), heading);
  });
});
