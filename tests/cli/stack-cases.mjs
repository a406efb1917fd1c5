// The true call chains of tests/programs/stacks.c, for the host's tests and the guest's.
import assert from 'node:assert/strict';
import { compile, share } from './support.mjs';

// Frames of libc, whose names depend on whether it has symbols.
const libc = '(?:(?!main;|run_|\\[truncated\\])[^;]+;)';
const main = `_start;${libc}{2}main`;
const thread = `${libc}{2}`;

// For each function, what must come before it in a folded stack.
export const callers = {
  in_plain: `${main};run_plain;middle`,
  in_callback: `${main};run_callback;${libc}+compare`,
  in_signal: `${main};run_signal;interrupted;${libc}handler;middle`,
  in_altstack: `(?:\\[truncated\\];(?:run_altstack;)?|${main};run_altstack;)${libc}+handler;middle`,
  in_plt: `${main};run_plt`,
  in_vdso: `${main};run_vdso`,
  in_fork: `${main};run_fork;middle`,
  in_thread: `${thread}thread_main;middle`,
  in_clone: `${libc}clone_main;middle`,
  in_context: `${libc}context_main;middle`,
  in_realigned: `${main};run_realigned;middle`,
  in_register: `${main};run_register;frame_in_register`,
  in_assembly: `${main};run_assembly`,
  in_wrong: `${main};run_wrong`,
  in_jit: `${main};run_jit;\\[jit\\]`,
  in_first: `${main};run_dlopen;middle;plugin`,
  in_second: `${main};run_dlopen;middle;plugin`,
};

export const otherCallers = {
  in_hole: `${thread}hole_main;middle`,
  in_deep: '\\[truncated\\](;descend){10,49};middle',
};

// The program's arguments for the cases that end in these functions.
export const casesOf = (leaves) => [
  ...new Set(leaves.map((leaf) => leaf.slice(3).replace(/first|second/, 'dlopen'))),
];

export function compileStacks(name, flags = [], compiler = 'gcc') {
  return compile(['stacks.c', 'stacks.S'], { name, flags, compiler });
}

export function compilePlugins(compiler = 'gcc') {
  return Object.entries({ first: 200, second: 1000 }).map(([name, bytes]) =>
    compile('stacks_plugin.c', {
      name: `lib${name}.so`,
      flags: ['-shared', '-fPIC', `-DLEAF=in_${name}`, `-DFRAME_BYTES=${bytes}`],
      compiler,
    }),
  );
}

// At least `percent` of the samples in or below `leaf` must have the callers that `pattern` says.
export function assertCallers(stacks, leaf, pattern, percent = 98) {
  const below = stacks.filter(({ frames }) => frames.includes(leaf));
  assert.ok(below.length > 0, `no samples in ${leaf}`);
  const above = ({ frames }) => frames.slice(0, frames.indexOf(leaf)).join(';');
  const right = (stack) => new RegExp(`^(?:${pattern})$`).test(above(stack));
  const wrong = new Set(below.filter((stack) => !right(stack)).map(above));
  const measured = share(below, right);
  assert.ok(measured >= percent, `${leaf}: ${measured} % right. Others:\n${[...wrong].join('\n')}`);
}
