// The browsers on PATH, started so that they ask nothing of the network.
import { spawnSync } from 'node:child_process';

export const BROWSERS = ['chromium', 'firefox-esr'];

const playwright = await import('playwright-core').catch(() => null);

/** @param {string} program */
const pathOf = (program) =>
  spawnSync('sh', ['-c', 'command -v "$0"', program], { encoding: 'utf8' }).stdout.trim();

/** False, or why the browser cannot be driven. @param {string} name */
export const needsBrowser = (name) =>
  (!pathOf(name) && `needs ${name}`) || (!playwright && 'needs playwright-core: run npm ci');

/** @param {string} name one of BROWSERS
 * @param {string} [downloads] a folder for Firefox, whose driver does not tell of downloads
 * @returns {Promise<import('playwright-core').Browser>} */
export function launchBrowser(name, downloads = '') {
  if (!playwright) throw new Error(String(needsBrowser(name)));
  const executablePath = pathOf(name);
  if (name === 'chromium') {
    const args = ['--disable-gpu', '--disable-quic', '--disable-background-networking'];
    return playwright.chromium.launch({ executablePath, args });
  }
  // Playwright's usual driver needs a patched Firefox. This one speaks WebDriver BiDi to any.
  const { _bidiFirefox: firefox } = /** @type {any} */ (playwright.default);
  return firefox.launch({
    executablePath,
    firefoxUserPrefs: {
      'network.dns.disabled': true,
      'browser.download.folderList': 2,
      'browser.download.dir': downloads,
      'browser.download.alwaysOpenPanel': false,
    },
  });
}
