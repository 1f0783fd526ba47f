// Runs the product against the fakes, fills it with work, and takes pictures of the console.
// Usage: npx tsx test/browser/screenshots.ts FOLDER '/sessions' '/workers > Add a worker' ...
// After a path, each “> words” clicks on them, and “> say words” sends them.
// Also: /sessions/:asking, /sessions/:done, /shared#:secret.
// FOLDER gets each page wide and narrow, light and dark, and a sheet that holds all four.
import { mkdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { scratchFolder } from '../support/scratch.ts';
import { NARROW, startBrowser, WIDE } from './browser.ts';
import { startDemo } from './demo.ts';

const [folder, ...scenes] = process.argv.slice(2);
mkdirSync(folder, { recursive: true });

const scratch = scratchFolder('screenshots');
process.env.PATCHBAY_TEST_SCRATCH = scratch;
const demo = await startDemo();
const browser = await startBrowser(demo);

async function settle(page) {
  await page.locator('h1').first().waitFor();
  await page.getByRole('progressbar').first().waitFor({ state: 'detached' });
  await page.evaluate('document.fonts.ready.then(() => {})');
  await page.waitForTimeout(300);
}

async function shoot(page, scene, file) {
  const [path, ...steps] = scene.split(' > ');
  await page.goto(path.replace(/:(\w+)/, (_, name) => demo.places[name]));
  await settle(page);
  for (const step of steps) {
    const [, message] = step.match(/^say (.*)/) ?? [];
    if (message) await page.getByLabel('Message').fill(message);
    const name = message ? 'Send' : step;
    const target = page
      .getByRole('button', { name })
      .or(page.getByText(name, { exact: true }))
      .filter({ visible: true });
    // Some are only on a phone, or only on a desktop.
    if (await target.count()) await target.first().click();
    if (message) await page.waitForTimeout(3000);
    await settle(page);
  }
  // Pages scroll inside the frame, so the window is made tall enough for all of it.
  const size = page.viewportSize();
  const hidden = await page.evaluate(
    `((main) => main.scrollHeight - main.clientHeight)(document.querySelector('main'))`,
  );
  await page.setViewportSize({ ...size, height: size.height + Math.min(hidden, 800) });
  const pictures = [];
  for (const colorScheme of ['light', 'dark']) {
    await page.emulateMedia({ colorScheme });
    pictures.push(await page.screenshot({ path: `${file}-${colorScheme}.png`, animations: 'disabled' }));
  }
  await page.setViewportSize(size);
  return pictures.map((picture) => `<img src="data:image/png;base64,${picture.toString('base64')}">`);
}

try {
  const wide = await browser.signedInPage(WIDE);
  const narrow = await browser.signedInPage(NARROW);
  const sheet = await browser.newPage({ viewport: { width: 1700, height: 800 } });
  for (const scene of scenes) {
    const file = join(folder, scene.match(/\w+/g)?.join('-') ?? 'overview');
    const [wideLight, wideDark] = await shoot(wide, scene, `${file}-wide`);
    const [narrowLight, narrowDark] = await shoot(narrow, scene, `${file}-narrow`);
    await sheet.setContent(`<body style="display: grid; grid-template-columns: auto auto; gap: 8px; background: gray">
      ${wideLight}${narrowDark}${wideDark}${narrowLight}`);
    await sheet.screenshot({ path: `${file}.png`, fullPage: true });
    console.log(`${file}.png`);
  }
} finally {
  for (const fault of browser.faults) console.error(fault);
  await browser.close();
  await demo.close();
  rmSync(scratch, { recursive: true, force: true });
}
