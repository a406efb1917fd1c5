// What is wrong with each kernel of kernels.c and kernels.f90, and how to build them.
import path from 'node:path';
import { fileURLToPath } from 'node:url';

const here = fileURLToPath(new URL('.', import.meta.url));

/** The slow kernels, by their first issue. Each has a NAME_mended, unless flags mend it. */
export const slow = {
  strided_access: [
    ...['column_scale', 'column_sums', 'product', 'row_pointers', 'transpose', 'one_member'],
    ...['f_nest', 'f_cube', 'f_row_sums', 'f_shaped_nest'],
  ],
  indirect_access: ['gather', 'scatter', 'list_walk', 'f_gather'],
  division: ['fixed_divisor', 'remainders', 'fractions', 'lengths', 'f_state'],
  dependency_chain: ['dot', 'sum_in_memory', 'smooth', 'hash', 'f_norm'],
  call: ['small_call'],
  conversion: ['double_constants'],
  math_call: ['exponentials'],
};

export const good = [
  ...['axpy', 'stencil', 'polynomial', 'integer_sum', 'clamp', 'backwards', 'translate', 'search', 'points'],
  ...['f_triad', 'f_jacobi', 'f_shaped'],
];

/** @param {string} name @param {string} compiler */
export const isBuiltBy = (name, compiler) => name.startsWith('f_') === compiler.endsWith('gfortran');

/** Whether a row of a report is in this kernel. @param {{symbol: string}} row @param {string} name */
export const isIn = (row, name) => new RegExp(`(^|::|_MOD_)${name}($|[.])`).test(row.symbol);

/**
 * The commands that build `output`.
 * @param {string} compiler
 * @param {string[]} flags
 * @param {string} output
 */
export function buildCommands(compiler, flags, output) {
  const isFortran = compiler.endsWith('gfortran');
  const source = path.join(here, isFortran ? 'kernels.f90' : 'kernels.c');
  const driver = compiler.includes('-linux-') ? compiler : 'gcc';
  return [
    [compiler, '-g', '-fopenmp-simd', ...flags, '-c', '-o', `${output}.o`, source],
    [driver, '-O1', isFortran ? '-DFORTRAN' : '-UFORTRAN', '-o', output, path.join(here, 'main.c'), `${output}.o`, '-lm'],
  ];
}
