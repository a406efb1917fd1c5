// The Chromium on PATH, started so that it asks nothing of the network.
import { spawnSync } from 'node:child_process';

const executablePath = spawnSync('sh', ['-c', 'command -v chromium'], {
  encoding: 'utf8',
}).stdout.trim();
const playwright = await import('playwright-core').catch(() => null);

/** False, or why there is no browser. */
export const needsBrowser =
  (!executablePath && 'needs chromium') || (!playwright && 'needs playwright-core: run npm ci');

export function launchBrowser() {
  if (!playwright) throw new Error(String(needsBrowser));
  const args = ['--disable-gpu', '--disable-quic', '--disable-background-networking'];
  return playwright.chromium.launch({ executablePath, args });
}
