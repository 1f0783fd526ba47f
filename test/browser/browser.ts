// Debian's Chromium, signed in to a stack, with a record of all that the console must never do.
import { chromium } from 'playwright-core';
import { findProgram } from '../support/needs.ts';

export const WIDE = { viewport: { width: 1280, height: 800 } };
export const NARROW = { viewport: { width: 390, height: 780 }, isMobile: true, hasTouch: true };

export async function startBrowser(stack) {
  const browser = await chromium.launch({
    executablePath: findProgram('chromium'),
    args: ['--disable-background-networking', '--disable-component-update', '--disable-sync', '--disable-quic'],
  });
  /** Breaches of the content security policy, uncaught errors, and requests for anything but the gateway. */
  const faults: string[] = [];

  /** A browser that has never been here. */
  async function newPage(options = {}) {
    const context = await browser.newContext({ ...WIDE, baseURL: stack.url, ...options });
    context.setDefaultTimeout(60_000);
    await context.route(
      (url) => url.origin !== stack.url,
      (route) => {
        faults.push(`Asked for ${route.request().url()}`);
        return route.abort();
      },
    );
    await context.exposeFunction('reportFault', (fault) => faults.push(fault));
    await context.addInitScript(`addEventListener('securitypolicyviolation', (event) =>
      reportFault(event.violatedDirective + ' refused ' + event.blockedURI))`);
    context.on('weberror', (error) => faults.push(error.error().stack));
    return context.newPage();
  }

  async function signedInPage(options = {}) {
    const page = await newPage(options);
    await page.goto((await stack.api.json('POST', 'sign-in-links')).url);
    await page.locator('main#page').waitFor();
    return page;
  }

  return { faults, newPage, signedInPage, close: () => browser.close() };
}
