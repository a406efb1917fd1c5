// Exports to pprof, and gives what Go's pprof prints about it.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { ok, scratchPath, sondeOk } from './support.mjs';

const subfolders = (folder, prefix) =>
  fs.existsSync(folder)
    ? fs.readdirSync(folder).filter((name) => name.startsWith(prefix)).map((name) => path.join(folder, name))
    : [];
const pprofPath = subfolders('/usr/lib', 'go-')
  .flatMap((go) => subfolders(path.join(go, 'pkg/tool'), 'linux_'))
  .map((tools) => path.join(tools, 'pprof'))
  .find((file) => fs.existsSync(file));
export const needsPprof = !pprofPath && "needs pprof, from Debian's golang-go";

export function pprof(input, args, exportArgs = []) {
  const file = scratchPath('profile.pb.gz');
  sondeOk(['export', input, '--to', 'pprof', '-o', file, ...exportArgs]);
  const { stdout, stderr } = ok(pprofPath, ['-symbolize=none', ...args, file]);
  assert.equal(stderr.replace(/^tagfocus:Interpreted .* as range.*\n/, ''), '');
  return stdout;
}
