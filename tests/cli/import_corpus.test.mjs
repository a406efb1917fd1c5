// Other projects' public perf.data and perf script files, against their known answers. They are
// not part of this repository: SONDE_CORPUS names the folder that holds them and expected.json.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import test from 'node:test';
import { report, root, sondeOk } from './support.mjs';

const corpus = process.env.SONDE_CORPUS ?? path.join(root, '../shared/corpus');
const answers = path.join(corpus, 'expected.json');
const expected = fs.existsSync(answers) ? JSON.parse(fs.readFileSync(answers, 'utf8')) : null;

test('the corpus has files', { skip: !expected && 'needs the corpus of public captures: set SONDE_CORPUS' }, () => {
  assert.ok(Object.keys(expected).length > 0);
});

const byEvent = (events, field) =>
  Object.fromEntries(events.filter((each) => each.samples).map((each) => [each.name, each[field]]));

function checkImages({ events, rows }, topImages) {
  for (const [event, images] of Object.entries(topImages)) {
    const column = events.findIndex((each) => each.name === event);
    for (const [image, samples] of images) {
      const name = image.startsWith('[kernel.') ? '[kernel]' : image;
      const found = rows.filter((row) => row.image === name).map((row) => row.samples[column]);
      assert.equal(
        found.reduce((sum, count) => sum + count, 0),
        samples,
        `${event} in ${name}`,
      );
    }
  }
}

function checkThreadNames(file, comms) {
  for (const [comm, samples] of Object.entries(comms)) {
    if (!comm || comm.includes('[')) continue; // --comm takes a glob
    const { events } = report(file, 'images', '--comm', comm);
    assert.equal(
      events.reduce((sum, event) => sum + event.samples, 0),
      samples,
      comm,
    );
  }
}

for (const [name, answer] of Object.entries(expected ?? {})) {
  test(name, () => {
    const file = path.join(corpus, name);
    const images = report(file, 'images');
    assert.deepEqual(byEvent(images.events, 'samples'), answer.samples);
    const totals = byEvent(images.events, 'total');
    for (const [event, period] of Object.entries(answer.period ?? {}))
      assert.equal(totals[event], period, event);
    assert.equal(images.lost, answer.lost?.lost_samples ?? 0);
    checkImages(images, answer.top_dsos ?? {});
    checkThreadNames(file, answer.comms ?? {});

    const words = ['report', '-', '--view', 'images', '--format', 'json'];
    const piped = sondeOk(words, { input: fs.readFileSync(file) });
    assert.deepEqual(JSON.parse(piped.stdout).rows, images.rows);
    if (answer.comms) assert.doesNotMatch(piped.stdout + piped.stderr, /could not be read;/);
  });
}
