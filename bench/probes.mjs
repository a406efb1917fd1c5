// What it takes to set probes up and to remove them again, against perf probe. Needs root.
import fs from 'node:fs';
import { figure, have, heading, measure, ratio, run, scratchPath, sondePath } from './support.mjs';

/** A program with this many functions, each called once. @param {number} count */
function programOf(count) {
  const names = Array.from({ length: count }, (_, index) => `step${index}`);
  const program = scratchPath(`steps${count}`);
  const lines = [
    'volatile int sink;',
    ...names.map((name, index) => `__attribute__((noipa)) void ${name}(void) { sink += ${index}; }`),
    `int main(void) { ${names.map((name) => `${name}();`).join(' ')} }`,
  ];
  fs.writeFileSync(`${program}.c`, lines.join('\n'));
  run(['gcc', '-O2', '-o', program, `${program}.c`]);
  return { program, names };
}

/** The shortest of a few runs, as most of the time is spent waiting. @param {string[]} command */
const bestSeconds = (command) =>
  Math.min(...Array.from({ length: 3 }, () => measure(command).wallSeconds));

/** A function takes two probes, for its entry and its return. @param {number} probes */
function sondeSeconds(probes) {
  const { program } = programOf(probes / 2);
  const output = scratchPath('probes.sonde');
  return bestSeconds([sondePath, 'record', '-o', output, '--probe', `step*@${program}`, program]);
}

/** All the probes are added by one command, which is perf's best case. @param {number} probes */
function perfSeconds(probes) {
  const { program, names } = programOf(probes / 2);
  const group = `bench_${process.pid}`;
  const adding = names.map((name) => `-a ${group}:${name}=${name} -a ${group}:${name}=${name}%return`);
  const script = `set -e; trap "perf probe -q -d '${group}:*'" EXIT
    perf probe -q -x "$0" ${adding.join(' ')}
    perf record -q -N -o probes.data -e '${group}:*' "$0"`;
  // perf mounts tracefs if need be, and leaves it mounted.
  return bestSeconds(['unshare', '-m', 'sh', '-c', script, program]);
}

heading('Setting up and removing probes');
if (process.getuid?.() !== 0) {
  console.log('  skipped: needs root');
} else if (have('gcc', 'objdump', 'perf', 'unshare')) {
  const [few, many, peer] = [sondeSeconds(40), sondeSeconds(400), perfSeconds(40)];
  figure('40 probes, perf', peer, 's');
  figure('40 probes, sonde', few, 's');
  figure('400 probes, sonde', many, 's');
  ratio('40 probes: perf takes', peer, few, 10);
  figure('400 probes against 40', many / few, 'times', { atMost: 3 });
}
