// CPython's layouts and line tables, against each release's own headers and its dis module.
import assert from 'node:assert/strict';
import path from 'node:path';
import { test } from 'node:test';
import { needsOtherPythons, pythons } from './python_support.mjs';
import { compile, ok, root } from './support.mjs';

test('there are other releases to test', { skip: needsOtherPythons }, () => assert.ok(pythons.length > 1));

for (const [name, python] of pythons)
  test(`${name}: offsets and lines are the interpreter's own`, () => {
    const include = ok(python, ['-c', 'import sysconfig; print(sysconfig.get_path("include"))']).stdout.trim();
    const library = compile(['python_layout.c', path.join(root, 'src/resolve/runtimes/python_lines.c')], {
      name: `${name}.so`,
      flags: ['-O0', '-w', '-shared', '-fPIC', `-I${root}/src`, `-I${include}`, `-I${include}/internal/mimalloc`],
    });
    assert.equal(ok(python, [path.join(root, 'tests/programs/python_layout.py'), library]).stdout, '');
  });
