// A reporter for node:test that writes each result as a line of JSON, for programs.mjs to read.
// The last line is `null`: a file that ends early lacks it.

/** @param {AsyncIterable<{type: string, data: any}>} events */
export default async function* report(events) {
  let failedAt = -1; // the nesting of the last failure that no suite has closed yet
  for await (const { type, data } of events) {
    if (type !== 'test:pass' && type !== 'test:fail') continue;
    const { name, nesting, skip, todo } = data;
    const suite = data.details.type === 'suite';
    const failedInside = failedAt > nesting;
    failedAt = type === 'test:fail' ? nesting : Math.min(failedAt, nesting);

    /** @type {import('./programs.mjs').Result} */
    let result = { name, outcome: 'passed' };
    if (type === 'test:fail') {
      if (suite && failedInside) continue;
      result = { name, outcome: 'failed', reason: data.details.error.message };
    } else if (skip || todo) {
      const reason = [skip, todo].find((text) => typeof text === 'string');
      result = { name, outcome: 'skipped', reason, suite };
    } else if (suite) continue;
    yield `${JSON.stringify(result)}\n`;
  }
  yield 'null\n';
}
