// Fetching debug files, from a server that this test runs on loopback.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import http from 'node:http';
import { after, before, describe, it } from 'node:test';
import { promisify } from 'node:util';
import { compile, needs, needsSampling, ok, report, scratch, scratchPath, sondePath } from './support.mjs';

describe('debuginfod', { skip: needsSampling || needs('strip', 'readelf') }, () => {
  let server, whole, stripped, buildId, recording, answer;
  const asked = [];
  const sonde = (...args) =>
    promisify(execFile)(sondePath, args, {
      cwd: scratch,
      env: {
        PATH: process.env.PATH,
        DEBUGINFOD_URLS: `http://127.0.0.1:${server.address().port}`,
        DEBUGINFOD_CACHE_PATH: scratchPath('cache'),
      },
    });
  const serve = (files) => (request, response) => {
    const [, , id, kind] = request.url.split('/');
    const file = id === buildId && files[kind];
    response.statusCode = file ? 200 : 404;
    response.end(file ? fs.readFileSync(file) : '');
  };
  async function symbolize(how, ...args) {
    const file = scratchPath('copy.sonde');
    fs.copyFileSync(recording, file);
    answer = how;
    const { stderr } = await sonde('symbolize', file, ...args);
    const { rows, notes } = report(file, 'summary');
    return { file, stderr, notes: notes.join(), named: rows.some((row) => row.symbol === 'steady') };
  }

  before(async () => {
    server = http.createServer((request, response) => {
      asked.push(request.url);
      answer(request, response);
    });
    await once(server.listen(0, '127.0.0.1'), 'listening');
    whole = compile('two_tasks.c', { flags: ['-g', '-Wl,--build-id'] });
    buildId = ok('readelf', ['-n', whole]).stdout.match(/Build ID: (\w+)/)[1];
    ok('strip', ['-o', (stripped = scratchPath('stripped')), whole]);
    answer = serve({ debuginfo: whole });
    await sonde('record', '-e', 'cpu-clock', '-o', (recording = scratchPath('run.sonde')), '--', stripped, '0.1');
  });
  after(() => {
    server.closeAllConnections();
    server.close();
  });

  it('is not asked by record or report, whose summary says how to get names', async () => {
    const { stdout } = await sonde('report', recording, '--format', 'json');
    assert.match(JSON.parse(stdout).notes.join(), /without names, above all in .*stripped.*DEBUGINFOD_URLS/);
    await symbolize(answer, '--fetch-timeout', '0');
    assert.deepEqual(asked, []);
  });

  it('gives names and lines', async () => {
    const { file, named, notes } = await symbolize(serve({ debuginfo: whole }));
    assert.ok(named);
    assert.doesNotMatch(notes, /without names/);
    assert.match(JSON.stringify(report(file, 'lines').rows), /spin\.h/);
  });

  it('is not believed about a file of another build', async () => {
    const other = compile('two_tasks.c', { name: 'other', flags: ['-g', '-O1', '-Wl,--build-id'] });
    const { named, stderr } = await symbolize(serve({ debuginfo: other }));
    assert.ok(!named);
    assert.match(stderr, /is not of the build of/);
  });

  it('is given up when it stays silent', async () => {
    const { named, stderr } = await symbolize(() => {}, '--fetch-timeout', '0.5');
    assert.ok(!named);
    assert.match(stderr, /time for downloads ran out/);
  });

  it('gives a program that is gone', async () => {
    const copy = scratchPath('served');
    fs.renameSync(stripped, copy);
    const { named } = await symbolize(serve({ executable: copy, debuginfo: whole }));
    assert.ok(named && asked.includes(`/buildid/${buildId}/executable`));
  });
});
