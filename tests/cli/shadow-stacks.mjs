// An oracle for call stacks. A seed gives a program whose functions form a tree, so that each has
// one true stack at every instruction. The program keeps a shadow stack, and prints what it held.
import fs from 'node:fs';
import { compile, folded, ok, record, report, root, scratchPath, sondeOk } from './support.mjs';

const FUNCTIONS = 90;

// Each gives the statements of function `id`, and may ask `p` for callees and declarations.
const bodies = {
  plain: (p) => `${p.work()} ${p.call()} ${p.work()} ${p.call()}`,
  // Never written, so it keeps the return addresses of earlier calls.
  buffer: (p) => `volatile char b[${p.pick([24, 200, 520, 5000])}]; b[0] = 1; ${p.work()} ${p.call()} b[1] = 2;`,
  registers: (p) => `long a = sink, b = sink, c = sink, d = sink, e = sink, f = sink;
    ${p.call()} ${p.work()} ${p.call()} sink = a * b + c * d + e * f;`,
  alloca: (p) => `for (int k = zero; k < 2; k++) { *(volatile char *)alloca(64 + n % 7 * 48) = 1; ${p.work()} }
    ${p.call()}`,
  array: (p) => `{ volatile char b[40 + n % 5 * 64]; b[0] = 1; ${p.work()} ${p.call()} } ${p.work()}`,
  aligned: (p) => `volatile char b[64] __attribute__((aligned(64))); b[0] = 1; ${p.work()} ${p.call()} b[1] = 1;`,
  realigned: (p) => `volatile char b[64] __attribute__((aligned(64))); b[0] = 1;
    *(volatile char *)alloca(32 + n % 3 * 16) = 1; ${p.work()} ${p.call()} b[1] = 1;`,
  switch: (p) => `switch ((n + zero) % 7) { case 0: ${p.work()} break; case 1: ${p.call()} break;
    case 2: sink = 3; case 3: ${p.work()} break; case 4: ${p.call()} case 5: ${p.work()} break; default: sink = 1; }`,
  interpreter: (p) => `static void *const ops[] = {&&a, &&b, &&c, &&d}; int at = 0; goto *ops[zero];
    a: ${p.work()} goto *ops[++at + zero]; b: ${p.call()} goto *ops[++at + zero];
    c: ${p.work()} goto *ops[++at + zero]; d:;`,
  early: (p) => `if (n % 3 == 0) { ${p.work()} LEAVE(); return; } ${p.call()} ${p.work()}`,
  cold: (p, id) => `if (zero) abort(); ${p.work()} if (n % 2) { ${p.libc(id)} ${p.cold()}(n); ${p.work()} }`,
  recursive: (p, id) => `${p.work()} if (n % 4) f${id}(n - 1); else { ${p.call()} }`,
  arguments(p) {
    const inner = p.define('int n, long a, long b, long c, long d, long e, long f, long g, long h, long i0', () =>
      `${p.work()} ${p.call()} sink = a + b + c + d + e + f + g + h + i0;`);
    return `${inner}(n${', sink'.repeat(9)}); ${p.work()}`;
  },
  tail(p, id) {
    p.declare(`FUNCTION void thunk${id}(int n) { sink = ${id}; ${p.callee()}(n + 1); }`);
    return `thunk${id}(n); ${p.work()}`;
  },
  callback(p, id) {
    const compare = p.define('const void *a, const void *b', () => `int n = *(const int *)a; ${p.call()}`, 'int');
    return `${p.libc(id)} int list[] = {n, n + 1}; qsort(list, 2, sizeof *list, ${compare});`;
  },
  signal: (p, id) => `${p.libc(id)} signal(SIGUSR1, ${p.once('signal')}); raise(SIGUSR1);`,
  timer(p, id) {
    p.exclude('timer');
    const handler = p.define('int n', () => `${p.work()} ${p.call()} signalled = 1;`);
    return `${p.libc(id)} struct itimerval soon = {{0, 0}, {0, 20}}; signalled = 0;
      if (n % 8 == 0) { signal(SIGALRM, ${handler}); setitimer(ITIMER_REAL, &soon, NULL); while (!signalled) sink = n; }`;
  },
  longjmp(p, id) {
    p.declare(`static jmp_buf jump${id};`);
    const thrower = p.define('int n', (inner) => `${p.libc(inner)} ${p.work()} ${p.call()} longjmp(jump${id}, 1);`);
    return `${p.libc(id)} volatile int mine = depth; if (!setjmp(jump${id})) ${thrower}(n); depth = mine; ${p.work()}`;
  },
  exception(p, id) {
    if (!p.throws) return bodies.plain(p);
    const thrower = p.define('int n', (inner) => `${p.libc(inner)} ${p.work()} ${p.call()} throw n;`);
    return `${p.libc(id)} int mine = depth; try { ${thrower}(n); } catch (int) { depth = mine; ${p.work()} }`;
  },
  coroutine(p, id) {
    p.declare(`static ucontext_t outer${id}, inner${id}; static char stack${id}[1 << 17];`);
    return `${p.libc(id)} getcontext(&inner${id}); inner${id}.uc_link = &outer${id};
      inner${id}.uc_stack.ss_sp = memset(stack${id}, 0, zero); inner${id}.uc_stack.ss_size = sizeof stack${id};
      makecontext(&inner${id}, (void (*)(void))${p.once('coroutine')}, 1, n);
      ENTER(ROOT); swapcontext(&outer${id}, &inner${id}); LEAVE();`;
  },
  jit: (p) =>
    [0, 1, 2]
      .map((shape) => {
        const id = p.jit(shape);
        return `ENTER(${id}); jitted[${id}](3000, ${shape ? p.callee() : 'NULL'}); LEAVE();`;
      })
      .join(' '),
};

// Gives the source, and the functions that call the C library.
function generate(seed, throws) {
  let state = seed * 2654435761;
  const random = (bound) => (state = (Math.imul(state, 1664525) + 1013904223) >>> 0, (state >>> 8) % bound);
  const [lines, jits, users, excluded] = [[], [], new Set(['f1']), new Set()];
  let [count, level] = [1, 0];
  const p = {
    throws,
    pick: (list) => list[random(list.length)],
    work: () => `WORK(${p.pick([1, 8, 300, 1500])});`,
    declare: (text) => lines.push(text),
    exclude: (kind) => excluded.add(kind),
    libc: (id) => (users.add(`f${id}`), ''),
    jit: (shape) => (jits.push(`jit_compile(map, ${++count}, ${shape});`), count),
    define(parameters, body, type = 'void') {
      const id = ++count;
      level++;
      const text = body(id);
      level--;
      const storage = random(2) ? 'static' : '';
      const end = type === 'int' ? 'return zero;' : '';
      lines.push(`${storage} FUNCTION ${type} f${id}(${parameters}) { ENTER(${id}); ${text} LEAVE(); ${end} }`);
      return `f${id}`;
    },
    callee(kind) {
      const kinds = Object.keys(bodies).filter((each) => !excluded.has(each));
      const isLeaf = !kind && (count > FUNCTIONS * 2 || random(4) < level);
      const leaf = () => (random(2) ? p.work() : `volatile char b[${8 << random(8)}]; b[0] = 1; ${p.work()} b[1] = 2;`);
      return p.define('int n', (id) => (isLeaf ? leaf() : bodies[kind ?? p.pick(kinds)](p, id)));
    },
    // A callee below which this kind does not come again.
    once: (kind) => (p.exclude(kind), p.callee()),
    cold: () => p.define('int n', () => p.work(), '__attribute__((cold)) void'),
    call(kind) {
      const name = p.callee(kind);
      return random(2) ? `${name}(n);` : `{ function *volatile pointer = ${name}; pointer(n); }`;
    },
  };
  const calls = Object.keys(bodies).map((kind) => (excluded.clear(), p.call(kind)));
  const source = `#include "shadow.h"
    ${lines.join('\n')}
    FUNCTION void f1(long ms) {
      ENTER(1);
      for (int n = 0; n < 64 || clock() < ms * 1000; n++) { ${calls.join('\n')} }
      print_calls();
      exit(0);
    }
    int main(int argc, char **argv) {
      char path[64];
      sprintf(path, "/tmp/perf-%d.map", (int)getpid());
      FILE *map = fopen(path, "w");
      ${jits.join(' ')}
      fclose(map);
      f1(atol(argv[1]));
      return sink;
    }\n`;
  return { source, users };
}

// `build` has compiler, level, and whether there are tables, framePointers and symbols. `flags` are
// further ones. C++ keeps the tables that exceptions need.
export function buildOracle(seed, { compiler, level, tables, framePointers, symbols, flags = [] }) {
  const throws = compiler.endsWith('++');
  const { source, users } = generate(seed, throws);
  const file = scratchPath(throws ? 'shadow.cc' : 'shadow.c');
  fs.writeFileSync(file, source);
  const named = compile(file, {
    compiler,
    flags: [
      ...['-w', `-O${level}`, `-I${root}/tests/programs`, '-Wl,--build-id', ...flags],
      ...(tables ? [] : ['-fno-asynchronous-unwind-tables', '-fno-unwind-tables']),
      framePointers ? '-fno-omit-frame-pointer' : '-fomit-frame-pointer',
    ],
  });
  if (symbols) return { program: named, users };
  ok('llvm-strip', ['-o', `${named}-stripped`, named]);
  return { program: `${named}-stripped`, named, users };
}

const ownName = (frame) => /^(?:f\d+|main|thunk\d+)\b/.exec(frame)?.[0];

// Whether the shadow stack can have been as these frames say, root first.
function isTrue(frames, calls, users) {
  let caller = frames[0] === '[truncated]' ? undefined : 'f0';
  let inLibrary = false;
  for (const name of frames.map(ownName)) {
    if (!name) inLibrary = true;
    if (!name || name === 'main' || name.startsWith('thunk')) continue;
    if (caller && !calls.has(`${caller} ${name}`)) return false;
    if (caller && caller !== 'f0' && inLibrary && !users.has(caller)) return false;
    if (name === 'f1' && caller && !frames.some((frame) => ownName(frame) === 'main')) return false;
    [caller, inLibrary] = [name, false];
  }
  return !caller || caller === 'f0' || !inLibrary || users.has(caller);
}

// Holds a recording against what its program printed. Gives counts of samples, and the false stacks.
export function judge(file, stdout, { named, users }) {
  if (named) sondeOk(['symbolize', file, '--binaries', named]);
  const calls = new Set(stdout.split('\n'));
  const stacks = folded(file, '--no-inlines', '--mark-guessed');
  const period = stacks.reduce((sum, { weight }) => sum + weight, 0) / report(file, 'summary').events[0].samples;
  const count = (list) => Math.round(list.reduce((sum, { weight }) => sum + weight, 0) / period);
  const wrong = new Set(stacks.filter(({ frames }) => !isTrue(frames, calls, users)));
  const guessed = stacks.filter(({ frames }) => frames.some((frame) => frame.endsWith(' [guessed]')));
  const cut = stacks.filter(({ frames }) => frames[0] === '[truncated]');
  const describe = (list) => [...list].map((stack) => `${stack.frames.join(';')} ${count([stack])}`).join('\n');
  return {
    samples: count(stacks),
    wrong: count([...wrong]),
    wholeAndRight: count(stacks.filter((stack) => !wrong.has(stack) && !cut.includes(stack))),
    guessed: count(guessed),
    guessedWrong: count(guessed.filter((stack) => wrong.has(stack))),
    details: `false:\n${describe(wrong)}\ncut:\n${describe(cut.slice(0, 8))}`,
  };
}

export function runOracle(seed, build, ms) {
  const oracle = buildOracle(seed, build);
  const { file, stdout } = record(['-e', 'cpu-clock:u', '-F', '10000', '--', oracle.program, String(ms)]);
  fs.rmSync(`/tmp/perf-${parseInt(stdout)}.map`);
  return judge(file, stdout, oracle);
}

export const describeBuild = ({ compiler, level, tables, framePointers, symbols, flags = [] }) =>
  [`${compiler} -O${level}`, !tables && 'no tables', framePointers && 'fp', !symbols && 'stripped', ...flags]
    .filter(Boolean)
    .join(', ');
