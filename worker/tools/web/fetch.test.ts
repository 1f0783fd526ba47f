import { gzipSync } from 'node:zlib';
import { afterAll, describe, expect, test } from 'vitest';
import { deadline } from '../../../base/clock.ts';
import { pdf } from '../../../test/support/documents.ts';
import { serveOnLoopback } from '../../../test/support/loopback.ts';
import { turnWith } from '../../../test/support/turn.ts';
import { download } from './download.ts';

const HTML = `<title>Guide</title><style>p{}</style><script>hidden()</script><h1>Set up</h1>
<p>Call <a href="../api?a=1&amp;b=2">my_func</a> <img src="data:image/png;base64,AAAA" alt="like so"></p><pre>a *= 2\n  b</pre>
<table><thead><tr><th></th><th>Size</th></tr></thead><tbody><tr><td>a|b</td><td>1</td></tr></tbody></table>`;

const PAGES = {
  '/docs/page': [200, { 'content-type': 'text/html' }, HTML],
  '/latin': [200, { 'content-type': 'text/plain; charset=ISO-8859-1' }, Buffer.from('café', 'latin1')],
  '/paper': [200, {}, pdf('Findings')],
  '/long': [200, {}, `${'word '.repeat(200_000)}needle ${'word '.repeat(200_000)}`],
  '/bomb': [200, { 'content-encoding': 'gzip' }, gzipSync(Buffer.alloc(11 * 1024 * 1024))],
  '/torn': [200, {}, '%PDF-1.4 and no more'],
  '/binary': [200, { 'content-type': 'application/zip' }, 'PK\0\0'],
  '/missing': [404, {}, 'No such page'],
  '/loop': [302, { location: '/loop' }, ''],
};

const reached = [];
const unlisted = await serveOnLoopback(({ url }, _, response) => response.end(String(reached.push(url))));
const site = await serveOnLoopback(({ url, headers }, _, response) => {
  const { pathname, searchParams } = new URL(url, site.url);
  if (pathname === '/endless') return response.write('more');
  const moved = [302, { location: searchParams.get('to') }, ''];
  const [status, fields, body] = PAGES[pathname] ?? (pathname === '/go' ? moved : [200, {}, headers.host]);
  response.writeHead(status, fields).end(body);
});
afterAll(() => Promise.all([site.close(), unlisted.close()]));

const privateHosts = [`127.0.0.1:${site.port}`, `docs.test:${site.port}`];
const turn = await turnWith({}, { settings: { fetchPrivateHosts: privateHosts } });
const get = (path) => turn.call('web_fetch', { url: new URL(path, site.url).href });

describe.concurrent('web_fetch', () => {
  test('gives a page as Markdown, with links from where a redirect led', async () => {
    expect(await get('/go?to=/docs/page')).toBe(
      `Guide\n\n# Set up\n\nCall [my_func](${site.url}/api?a=1&b=2) like so\n\n\`\`\`\na *= 2\n  b\n\`\`\`\n\n| - | Size |\n| --- | --- |\n| a\\|b | 1 |`,
    );
  });

  test('reads other encodings and PDFs', async () => {
    expect(await get('/latin')).toBe('café');
    expect(await get('/paper')).toBe('[Page 1 of 1]\nFindings');
  });

  test('keeps the rest of a long page in a file', async () => {
    const result = await get('/long');
    expect(result.length).toBeLessThan(31_000);
    const path = result.match(/All of it is in (\S+)\. /)[1];
    expect(await turn.call('read', { path, column: 1_000_001 })).toMatch(/^1\tneedle word/);
  });

  test.each([
    ['/bomb', 'over 10 MB'],
    ['/torn', 'cannot be turned into text. InvalidPDF'],
    ['/binary', 'not text'],
    ['/missing', '404.\nNo such page'],
    ['/loop', 'more than 5 times'],
    ['file:///nowhere', 'http or https'],
    [site.url.replace('//', '//me:pass@'), 'no user name'],
  ])('explains %s', (path, cause) => expect(get(path)).rejects.toThrow(cause));

  test('refuses a private address, by number, by name and after a redirect', async () => {
    for (const path of [unlisted.url, `http://localhost:${unlisted.port}`, `/go?to=${unlisted.url}`])
      await expect(get(path)).rejects.toThrow('is a private address');
    expect(reached).toEqual([]);
  });

  test('hands back a redirect to another host, which needs a permission of its own', async () => {
    const elsewhere = `http://localhost:${unlisted.port}/x`;
    expect(await get(`/go?to=${elsewhere}`)).toContain(`redirects to ${elsewhere}`);
  });

  test('connects to the address that it checked, with no second look-up', async () => {
    let lookups = 0;
    async function resolve() {
      lookups++;
      return [{ address: '127.0.0.1', family: 4 }];
    }
    const page = await download(new URL(`http://docs.test:${site.port}/`), {
      privateHosts,
      signal: turn.signal,
      resolve,
    });
    expect([page.bytes.toString(), lookups]).toEqual([`docs.test:${site.port}`, 1]);
  });

  test('gives up on a response that never ends', async () => {
    const signal = deadline(100, turn.signal);
    await expect(download(new URL('/endless', site.url), { privateHosts, signal })).rejects.toThrow('too long');
  });
});
