import { brotliDecompressSync, gunzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { consoleRoutes } from './routes.ts';

const get = (path, headers = {}) => consoleRoutes().request(path, { headers });
const scriptPath = async () => (await (await get('/')).text()).match(/src="([^"]+)"/)[1];

test('a deep link gets the page, which is never cached and holds nothing inline', async () => {
  const response = await get('/sessions/ses_1/changes?layout=split', { accept: 'text/html' });
  expect(response.headers.get('cache-control')).toBe('no-cache');
  expect(response.headers.get('content-security-policy')).toMatch(/^default-src 'none'; script-src 'self';/);
  expect(response.headers.get('content-security-policy')).not.toMatch(/unsafe|data:|https?:|\*/);
  const page = await response.text();
  expect(page).toContain('<title>Patchbay</title>');
  expect(page).not.toMatch(/<style|style=|<script(?![^>]* src=)/);
});

test('an asset is cached for good, and compressed as the browser allows', async () => {
  const path = await scriptPath();
  const plain = await get(path);
  expect(Object.fromEntries(plain.headers)).toMatchObject({
    'content-type': 'text/javascript; charset=utf-8',
    'cache-control': 'public, max-age=31536000, immutable',
    vary: 'accept-encoding',
  });
  const script = await plain.text();
  for (const [offer, encoding, decode] of [
    ['gzip, deflate, br', 'br', brotliDecompressSync],
    ['br;q=0, GZIP', 'gzip', gunzipSync],
  ]) {
    const response = await get(path, { 'accept-encoding': offer });
    expect(response.headers.get('content-encoding')).toBe(encoding);
    expect(decode(await response.arrayBuffer()).toString() === script).toBe(true);
  }
});

test.each([
  ['/assets/gone.js', 'text/html'],
  ['/assets/..%2f..%2fpatchbay.js', 'text/html'],
  ['/api/v2/workers', 'text/html'],
  ['/workers', '*/*'],
])('%s is not found for a client that accepts %s', async (path, accept) => {
  expect((await get(path, { accept })).status).toBe(404);
});
