// The agent on aarch64, where it saves other registers.
import assert from 'node:assert/strict';
import test from 'node:test';
import { folded } from '../cli/support.mjs';
import { boot, crossCompile, needsGuest } from './guest.mjs';

test('heap stacks are whole on aarch64', { skip: needsGuest }, () => {
  crossCompile('heap_user.c', ['-w']);
  const step = boot([], { heap: 'sonde record -q -o $out --heap-interval 1 -- env OMPI_COMM_WORLD_RANK=1 ./heap_user rank' });
  const stacks = folded(step('heap', 3).file, '--event', 'heap-live').filter(({ weight }) => weight > 1e6);
  assert.deepEqual(
    stacks.map(({ frames, weight }) => [frames[0], ...frames.slice(-2), weight]),
    [['_start', 'main', 'leak_large', 21e6]],
  );
});
