// SDT semaphores under each linker, and the forms that arguments take.
import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { needsProbes, traceEvents } from './probes_support.mjs';
import { compile, needs, record } from './support.mjs';

const trace = (...args) => record(['--stacks', 'none', '--sdt', ...args]);
const hitsOf = (file) => traceEvents(file).filter(({ name }) => name === 'step').length;

describe('a semaphore', { skip: needsProbes || needs('ld.gold', 'ld.lld') }, () => {
  const link = (name, ...flags) => compile('sdt_guarded.c', { name, flags });
  const assertRaised = (program) => {
    const { file, stdout, stderr } = trace('app:step', '--', program);
    assert.equal(stdout, '2 2\n');
    assert.equal(hitsOf(file), 4);
    assert.doesNotMatch(stderr, /warning: probes/);
  };

  for (const linker of ['bfd', 'gold', 'lld'])
    it(`is raised from the start under ${linker}`, () => {
      const flag = `-fuse-ld=${linker}`;
      assertRaised(link(`pie-${linker}`, flag));
      assertRaised(link(`fixed-${linker}`, flag, '-no-pie'));
      const library = link(`lib${linker}.so`, flag, '-DLIBRARY', '-shared', '-fPIC');
      assertRaised(link(`user-${linker}`, '-DUSER', library));
    });

  it('is lowered when the recording ends before the program', () => {
    const program = link('lasting', '-fuse-ld=lld');
    assert.equal(trace('app:step', '-d', '0.3', '--', program, '2').stdout, '2 0\n');
  });

  it('that is out of reach in some process is named', () => {
    const program = link('wrapped', '-fuse-ld=lld');
    const { stderr } = trace(`app:step@${program}`, '--', 'env', program);
    assert.match(stderr, /cannot fire .*separate-loadable-segments.*: step/);
  });
});

describe('an argument', { skip: needsProbes || needs('clang') }, () => {
  const truth = {
    constant: [-5, 5000000000],
    global: [-7, 13],
    narrow: [-3, 200, -300],
    indexed: [12],
    mine: [111],
    theirs: [222],
  };
  for (const [mayRefuse, compiler, ...flags] of [
    [['indexed', 'mine', 'theirs'], 'gcc'],
    [['indexed'], 'gcc', '-g'],
    [['indexed'], 'gcc', '-g', '-gdwarf-4', '-no-pie', '-fno-pie'],
    [['indexed'], 'clang', '-g'],
  ])
    it(`has its value or is refused by name: ${compiler} ${flags.join(' ')}`, () => {
      const options = { compiler, name: 'other.o', flags: [...flags, '-c', '-DOTHER'] };
      const other = compile('sdt_forms.c', options);
      const program = compile(['sdt_forms.c', other], { compiler, flags });
      const { file, stderr } = trace('app:*', '--', program);
      const events = traceEvents(file);
      for (const [name, values] of Object.entries(truth)) {
        const { args } = events.find((event) => event.name === name);
        const refused = stderr.includes(`arg1 of ${name}`);
        assert.ok(!refused || mayRefuse.includes(name), name);
        assert.deepEqual(
          values.map((_, i) => args[`arg${i + 1}`]),
          refused ? ['(unavailable)'] : values,
        );
      }
    });
});
