// Gateways as real processes on one PostgreSQL database, each with a home and a port of its own.
import { join } from 'node:path';
import { apiAt } from './api.ts';
import { freePort } from './loopback.ts';
import { Program } from './program.ts';
import { scratchFolder } from './scratch.ts';

export async function newGateway(env: Record<string, string>, databaseUrl: string) {
  const cwd = scratchFolder('gateway');
  const port = await freePort();
  const url = `http://127.0.0.1:${port}`;
  const own = { PATCHBAY_HOME: join(cwd, 'home'), PATCHBAY_PORT: String(port), PATCHBAY_DATABASE_URL: databaseUrl };
  return Object.assign(new Program(['gateway'], { cwd, env: { ...env, ...own } }), { port, url, api: apiAt(url) });
}

/** Each server-sent event, as it comes. */
export async function* eventsIn(response: Response) {
  if (!response.ok) throw new Error(`${response.status} ${await response.text()}`);
  let rest = '';
  for await (const text of response.body.pipeThrough(new TextDecoderStream())) {
    const blocks = (rest + text).split('\n\n');
    rest = blocks.pop();
    for (const block of blocks) {
      const data = block.match(/^data: (.*)$/m)?.[1];
      if (data) yield { ...JSON.parse(data), eventId: block.match(/^id: (.*)$/m)?.[1] };
    }
  }
}

/** Sends a message through one gateway, hangs up, and follows the session through another. */
export async function chatAcross(first, second, text: string, onPreview = (_preview: string) => {}) {
  const begun = eventsIn(await first.api.request('POST', 'chat', { text }));
  const { sessionId, eventId } = (await begun.next()).value;
  await begun.return(undefined);
  const seen = { sessionId, preview: '', answers: [] };
  const following = await second.api.request('GET', `chat/${sessionId}`, undefined, { 'last-event-id': eventId });
  async function follow() {
    for await (const event of eventsIn(following)) {
      if (event.type === 'answer') seen.answers.push(event.markdown);
      if (event.type !== 'text') continue;
      seen.preview = seen.preview.slice(0, event.keep) + event.append;
      onPreview(seen.preview);
    }
  }
  return Object.assign(seen, { ended: follow() });
}
