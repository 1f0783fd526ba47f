// The model fake knows only what Patchbay's own client sends. This drops the rest from an agent's requests.
import { serveOnLoopback } from '../support/loopback.ts';

const pick = (value, keys: string) => Object.fromEntries(keys.split(' ').map((key) => [key, value[key]]));

const forAnthropic = (body) => ({
  ...pick(body, 'model max_tokens stream system tools'),
  messages: body.messages
    .filter(({ role }) => role !== 'system')
    .map(({ role, content }) => ({
      role,
      content: typeof content === 'string' ? content : content.filter(({ type }) => type !== 'thinking'),
    })),
});

const forResponses = (body) => ({
  ...pick(body, 'model stream store instructions'),
  input: body.input
    .filter(({ type = 'message', role }) => /^(message|function_call)/.test(type) && role !== 'developer')
    .map((item) => pick(item, 'type role content call_id name arguments output'))
    .map((item) =>
      item.role === 'assistant' ? { ...item, content: item.content.map(({ text }) => text).join('') } : item,
    ),
});

export const startRelay = (modelUrl: string) =>
  serveOnLoopback(async ({ url, headers }, raw, response) => {
    const trim = { '/v1/messages': forAnthropic, '/v1/responses': forResponses }[url.split('?')[0]];
    if (!trim || raw.length === 0) return response.writeHead(headers.upgrade ? 426 : 404).end();
    const { zstdDecompressSync } = await import('node:zlib');
    const body = JSON.parse(String(headers['content-encoding'] === 'zstd' ? zstdDecompressSync(raw) : raw));
    const reply = await fetch(modelUrl + url, {
      method: 'POST',
      headers: { 'x-api-key': headers['x-api-key'] ?? '', authorization: headers.authorization ?? '' },
      body: JSON.stringify(trim(body)),
    });
    response.writeHead(reply.status, { 'content-type': reply.headers.get('content-type') });
    const text = await reply.text();
    // Codex insists on an id and a total, which the fake leaves out. Claude Code would merge replies that share an id.
    response.end(
      trim === forResponses ? text.replaceAll('"usage":{', '"id":"resp_1","usage":{"total_tokens":0,') : text,
    );
  });
