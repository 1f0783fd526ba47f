// A model server that speaks the three APIs, follows a test's script, and refuses any transcript that is not valid.
import { sendJson, serveOnLoopback } from '../../support/loopback.ts';
import * as anthropic from './anthropic.ts';
import * as openai from './openai.ts';
import * as responses from './responses.ts';
import { Invalid, must, type Script, type SeenRequest } from './script.ts';

/** Shaped like no vendor's key, so that only knowing it can mask it. */
export const MODEL_KEY = '3f2b8c1e-7a4d-4e59-9b06-5d1c2e8f7a90';

const ROUTES = {
  '/v1/messages': ['anthropic', anthropic],
  '/v1/chat/completions': ['openai', openai],
  '/v1/responses': ['responses', responses],
};

const echo: Script = ({ said }) => ({ text: `Echo: ${said.at(-1)}` });

export async function startFakeModel(fallback: Script = echo) {
  const requests: SeenRequest[] = [];
  const violations: string[] = [];
  const scripts: [string, Script][] = [];
  const streams = new Set();
  const mentions = (request: SeenRequest, marker: string) => request.said.some((text) => text.includes(marker));

  const server = await serveOnLoopback(async (incoming, raw, response) => {
    const [, vendor, path] = incoming.url.match(/^(?:\/(\w+))?(\/v1\/[^?]*)/) ?? [];
    const [format, wire] = ROUTES[path] ?? [];
    const context = { vendor, headers: incoming.headers };
    if (!wire) return sendJson(response, 404, anthropic.errorBody(404, 'Not found'));
    if (wire.keyOf(incoming.headers) !== MODEL_KEY)
      return sendJson(response, 401, wire.errorBody(401, 'invalid API key'));

    let request: SeenRequest;
    try {
      const body = JSON.parse(raw.toString());
      must(!/(?<!\\)(\\\\)*\\ud[89a-f]/.test(raw.toString()), 'The request body is not valid JSON: lone surrogate');
      must(body.stream === true, 'This fake only streams');
      const { system, messages } = wire.read(body, context);
      const said = messages
        .filter(({ role, text }) => role === 'user' && !text.startsWith('<notice>'))
        .map(({ text }) => text);
      request = {
        format,
        vendor,
        body,
        system,
        messages,
        said,
        results: messages.filter(({ role }) => role === 'tool'),
      };
    } catch (error) {
      violations.push(error instanceof Invalid ? error.message : error.stack);
      return sendJson(response, 400, wire.errorBody(400, error.message));
    }
    requests.push(request);

    const reply = await (scripts.findLast(([marker]) => mentions(request, marker))?.[1] ?? fallback)(request);
    if (reply.error) {
      const { status, message = `Error ${status}`, retryAfterSeconds } = reply.error;
      return sendJson(
        response,
        status,
        wire.errorBody(status, message),
        retryAfterSeconds ? { 'retry-after': retryAfterSeconds } : {},
      );
    }
    if (!response.destroyed) streams.add(response.on('close', () => streams.delete(response)));
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    for await (const chunk of wire.stream(request.body, reply, context)) response.write(chunk);
    if (reply.breaks === 'abruptly') response.write('', () => response.destroy());
    else response.end();
  });

  return {
    url: server.url,
    close: server.close,
    env: {
      ANTHROPIC_API_KEY: MODEL_KEY,
      ANTHROPIC_BASE_URL: server.url,
      OPENAI_API_KEY: MODEL_KEY,
      OPENAI_BASE_URL: `${server.url}/v1`,
    },
    /** The valid requests, in order. */
    requests,
    /** Why each invalid one was refused. */
    violations,
    /** How many replies someone is still reading. */
    openStreams: () => streams.size,
    /** Follows `script` in every session where someone has said `marker`. */
    on: (marker: string, script: Script) => void scripts.push([marker, script]),
    requestsWith: (marker: string) => requests.filter((request) => mentions(request, marker)),
  };
}

/** A script that gives these replies in order, by how many the session has had. The last one repeats. */
export const steps =
  (...replies: (Script | Awaited<ReturnType<Script>>)[]): Script =>
  (request) => {
    const reply = replies[request.messages.filter(({ role }) => role === 'assistant').length] ?? replies.at(-1);
    return typeof reply === 'function' ? reply(request) : reply;
  };

export const bash = (command: string) => ({ calls: [{ name: 'bash', input: { command } }] });

/** A point in a script that waits for the test. */
export function gate() {
  let open = () => {};
  const opened = new Promise<void>((resolve) => (open = resolve));
  return { opened, open };
}
