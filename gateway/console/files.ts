import { readdir, readFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { getMimeType } from 'hono/utils/mime';

/** Only the console's own files run, style or load. `blob:` shows pictures that it fetched from the API. */
const CONTENT_POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "font-src 'self'",
  "img-src 'self' blob:",
  "connect-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  "require-trusted-types-for 'script'",
  "trusted-types 'none'",
].join('; ');

const GUARDS = {
  'content-security-policy': CONTENT_POLICY,
  'cross-origin-opener-policy': 'same-origin',
  'cross-origin-resource-policy': 'same-origin',
  'referrer-policy': 'same-origin',
  'x-content-type-options': 'nosniff',
  'x-robots-tag': 'noindex',
};

/** Best first, with the ending that the build gives each copy. */
const ENCODINGS = Object.entries({ br: '.br', gzip: '.gz' });

const folder = join(dirname(createRequire(import.meta.url).resolve('#dist/patchbay.js')), 'console');

/** A request picks from this list, so no path in one ever reaches the disk. */
const built = new Set(['index.html', ...(await readdir(join(folder, 'assets'))).map((name) => `assets/${name}`)]);

function accepts(headers: Headers, encoding: string): boolean {
  const offers = (headers.get('accept-encoding') ?? '').toLowerCase().replaceAll(' ', '').split(',');
  return offers.some((offer) => offer.split(';')[0] === encoding && !/;q=0(\.0*)?$/.test(offer));
}

/** Nothing, if the build has no such file. */
export async function respondWith(name: string, request: Headers): Promise<Response | undefined> {
  const type = getMimeType(name);
  if (!built.has(name) || !type) return undefined;
  const [encoding, ending = ''] =
    ENCODINGS.find(([each, end]) => built.has(name + end) && accepts(request, each)) ?? [];
  return new Response(await readFile(join(folder, name + ending)), {
    headers: {
      ...GUARDS,
      'content-type': type,
      // An asset's name holds a hash of its content, and the page names the current ones.
      'cache-control': name === 'index.html' ? 'no-cache' : 'public, max-age=31536000, immutable',
      vary: 'accept-encoding',
      ...(encoding && { 'content-encoding': encoding }),
    },
  });
}
