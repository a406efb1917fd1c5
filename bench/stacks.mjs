// How many stacks are false, and how many whole, in every build of the shadow-stack oracle.
// Usage: node bench/stacks.mjs [SEED [COMPILER...]]
import path from 'node:path';
import { figure, have, heading, root, run } from './support.mjs';

const oracle = [process.execPath, path.join(root, 'tests/tools/shadow-oracle.mjs')];
const [first = '1', ...chosen] = process.argv.slice(2);
const compilers = chosen.length > 0 ? chosen : ['gcc', 'clang', 'g++', 'clang++'];
const kinds = [
  { tables: true, symbols: true },
  { tables: false, symbols: true },
  { tables: false, symbols: false },
];
let seed = Number(first);
let [guessed, guessedWrong] = [0, 0];

for (const compiler of compilers.filter((each) => have(each, 'llvm-strip')))
  for (const level of [0, 1, 2, 3])
    for (const framePointers of [false, true])
      // C++ keeps the tables that exceptions need.
      for (const kind of kinds.slice(0, compiler.endsWith('++') ? 1 : kinds.length)) {
        const build = { compiler, level, framePointers, ...kind };
        const result = JSON.parse(run([...oracle, String(seed), JSON.stringify(build)]).stdout);
        heading(`${result.title}: seed ${seed++}, ${result.samples} samples`);
        figure('hold a false frame', (100 * result.wrong) / result.samples, '%', { atMost: 0.1 });
        figure('whole and right', (100 * result.wholeAndRight) / result.samples, '%', { atLeast: 90 });
        if (result.wrong > 0) console.log(result.details);
        guessed += result.guessed;
        guessedWrong += result.guessedWrong;
      }

heading(`The ${guessed} stacks with a guessed frame`);
figure('hold a false frame', (100 * guessedWrong) / guessed, '%', { atMost: 0.1 });
