// Java programs with no flags, on Debian's HotSpot and a new one.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import { before, describe, test } from 'node:test';
import { assertCallers, assertLine, assertShares, needsX86, programFile } from './language_support.mjs';
import { buildDir, compile, folded, needs, needsRoot, needsSampling, ok, record, report, scratch, share, sondeOk } from './support.mjs';

const debian = '/usr/lib/jvm/java-17-openjdk-amd64';
// SONDE_JAVA_HOMES names others to try, with colons between them.
const homes = process.env.SONDE_JAVA_HOMES?.split(':') ?? [debian, path.join(buildDir, 'runtimes/openjdk-25')];
const skip = needsSampling || needsX86 || needs(`${debian}/bin/javac`);
const library = path.join(scratch, 'libshares.so');
const ofWorker = (file) => folded(file).filter(({ thread }) => thread === 'worker');

const timed = (stacks) => stacks.filter(({ frames }) => frames.includes('Shares.part'));

const callers = {
  'Shares.work': 'start_thread;.*;call_stub;java.lang.Thread.run;.*Shares\\$\\$Lambda.*;Shares.lambda\\$main\\$0',
  'Shares.heavy': 'Shares.work;Shares.part;Shares.small',
  'Shares.light': 'Shares.calledBack|Shares.part(;Shares.descend){41}',
  c_leaf: 'Shares.work;Shares.part;Shares.inC;Java_Shares_inC',
  'Shares.calledBack': 'Shares.part;Shares.throughC;Java_Shares_throughC;.*;call_stub',
};

before(() => {
  if (skip) return;
  ok(`${debian}/bin/javac`, ['-d', scratch, ...['Shares', 'Throws', 'Unload'].map((name) => programFile(`java/${name}.java`))]);
  const flags = ['-shared', '-fPIC', `-I${debian}/include`, `-I${debian}/include/linux`];
  compile('java/shares.c', { name: 'libshares.so', flags });
});

for (const home of homes) {
  const java = path.join(home, 'bin/java');
  describe(path.basename(home), { skip: skip || needs(java) }, () => {
    test('compiled, inlined and native methods have their callers, lines and shares', () => {
      const { file, stdout } = record(['--', java, 'Shares', '1.2', library]);
      assertShares(timed(ofWorker(file)), stdout, 'Shares.');
      assertCallers(ofWorker(file), callers);
      assertLine(file, 'Shares.heavy', 'java/Shares.java');
      assert.ok(report(file, 'categories').rows[0].percent.Java > 30);
      assert.match(sondeOk(['report', file, '--view', 'waits', '--width', '0']).stdout, /java\.lang\.Thread\.join < Shares\.main/);
      const compiling = folded(file).filter(({ thread }) => thread.includes('Compiler'));
      assert.ok(share(compiling, ({ frames }) => frames[0] !== '[truncated]') > 90);
    });

    test('so have interpreted ones', () => {
      const { file, stdout } = record(['--', java, '-Xint', 'Shares', '0.3', library]);
      assertShares(timed(ofWorker(file)), stdout, 'Shares.');
      assertCallers(ofWorker(file), callers);
    });

    for (const level of [1, 4])
      test(`stacks hold while code of tier ${level} throws`, () => {
        const { file } = record(['--', java, `-XX:TieredStopAtLevel=${level}`, 'Throws']);
        assertCallers(ofWorker(file), {
          'Throws.descend': 'Throws\\$\\$Lambda.run;Throws.lambda\\$main\\$0;Throws.catch\u{1d400}',
        });
      });

    test('a class never gets the name of one that had its memory', () => {
      const stacks = folded(record(['--', java, 'Unload']).file).filter(({ thread }) => /^Plugin/.test(thread));
      for (const { thread, frames } of stacks)
        for (const name of frames.filter((frame) => frame.startsWith('Plugin')))
          assert.ok(name.startsWith(`${thread}.`), `${name} on ${thread}`);
      const named = share(stacks, ({ thread, frames }) => frames.includes(`${thread}.run`));
      assert.ok(named > 50, `${named} % are named`);
    });
  });
}

test('a JVM that is already running is read alike', { skip: skip || needsRoot }, async () => {
  const child = spawn(`${debian}/bin/java`, ['Shares', '30', library], { cwd: scratch });
  try {
    await once(child.stderr, 'data');
    assertCallers(ofWorker(record(['-p', String(child.pid), '--duration', '1']).file), callers);
  } finally {
    child.kill('SIGKILL');
  }
});

test('samples without stacks are named too', { skip }, () => {
  const { file } = record(['--stacks', 'none', '--', `${debian}/bin/java`, 'Shares', '0.3', library]);
  assert.ok(share(ofWorker(file), ({ frames }) => frames.at(-1) === 'Shares.heavy') > 10);
});

test('an unknown release gives a note, and no Java names', { skip }, () => {
  // A copy of the library that describes one of its fields under another name.
  const folder = path.join(scratch, 'future');
  const bytes = fs.readFileSync(`${debian}/lib/server/libjvm.so`);
  bytes.write('X', bytes.indexOf('_scopes_pcs_offset\0'));
  fs.mkdirSync(path.join(folder, 'lib/server'), { recursive: true });
  fs.writeFileSync(path.join(folder, 'lib/server/libjvm.so'), bytes);
  const flags = [`-XXaltjvm=${folder}/lib/server`, '-Dsun.java.launcher.is_altjvm=true'];
  const { file, stderr } = record(['--', `${debian}/bin/java`, ...flags, 'Shares', '0.1', library], {
    env: { JAVA_HOME: debian },
  });
  assert.match(stderr, /Java methods are not named, as .*future.* is not one of HotSpot 17 to/);
  assert.equal(share(ofWorker(file), ({ frames }) => frames.some((name) => name.startsWith('Shares.'))), 0);
});
