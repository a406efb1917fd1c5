// Reading perf's files, beside perf itself. `node bench/import.mjs [SAMPLES]`
import { figure, have, heading, measure, measureBest, measureInTurns, ratio, run, scratchPath, sizeOf,
  sondePath, workloads } from './support.mjs';

const wantedSamples = Number(process.argv[2] ?? 700_000);
const pipedBytes = 5e9;
const { apache } = workloads;

/** @param {string} input @param {string} name */
const view = (input, name) => [sondePath, 'report', input, '--view', name];

/** @param {string} input @returns {number} */
const samplesIn = (input) =>
  JSON.parse(run([...view(input, 'images'), '--format', 'json']).stdout).events[0].samples;

/** Serves requests under perf until there are about enough samples. */
function recordApache() {
  const file = scratchPath('perf.data');
  /** @param {number} rounds */
  const record = (rounds) =>
    run(['perf', 'record', '-q', '-N', '--no-bpf-event', '-g', '-e', 'cpu-clock', '-F', '20000', '-o', file, 'sh', '-c',
      `for i in $(seq ${rounds}); do "$@"; done`, 'sh', ...apache.command], { discard: true });
  record(1);
  const rounds = Math.round(wantedSamples / samplesIn(file));
  if (rounds > 1) record(rounds);
  return file;
}

/** @param {string} file */
function compareReports(file) {
  const perfReport = ['perf', 'report', '-i', file, '--stdio'];
  const recording = scratchPath('run.sonde');
  run([sondePath, 'merge', file, '-o', recording]);
  const page = (/** @type {string} */ input) => [sondePath, 'export', input, '--to', 'html', '-o', '-'];
  const [flat, symbols, recorded, recordedPage, importedPage] = measureInTurns(7, [
    [...perfReport, '--no-children', '-g', 'none', '--sort', 'dso,sym'],
    view(file, 'symbols'),
    view(recording, 'symbols'),
    page(recording),
    page(file),
  ]).map((cost) => cost.cpuSeconds);
  const [peerTree, tree] = measureInTurns(2, [perfReport, view(file, 'tree')]).map((cost) => cost.cpuSeconds);
  ratio('symbols of perf.data, against perf report', flat, symbols, 5);
  ratio('tree of perf.data, against perf report', peerTree, tree, 15);
  ratio('symbols of a recording, against perf report', flat, recorded, 10);
  ratio('the page of a recording, against the flat report', flat, recordedPage, 1.5);
  ratio('the page of perf.data, against the flat report', flat, importedPage);
}

/** @param {string} file */
function compareText(file) {
  const text = scratchPath('script.txt');
  const written = measure(['sh', '-c', 'perf script -i "$0" > "$1"', file, text]).cpuSeconds;
  const read = measureBest(3, view(text, 'symbols'), { discard: true }).cpuSeconds;
  ratio('reading text, against perf script writing it', written, read, 3);
  figure('text read', sizeOf(text) / 1e6 / read, 'MB/s');

  const pipe = 'for i in $(seq "$1"); do cat "$0"; done | "$2" report - --view symbols';
  const copies = String(Math.ceil(pipedBytes / sizeOf(text)));
  const { peakBytes } = measure(['sh', '-c', pipe, text, copies, sondePath]);
  figure('memory for 5 GB of text through a pipe', peakBytes / 1e6, 'MB', { atMost: 200 });
}

heading(`Reading perf's files: ${apache.title}, CPU time`);
if (have('perf', ...apache.needs)) {
  const file = recordApache();
  figure('samples', samplesIn(file), '');
  compareReports(file);
  compareText(file);
}
