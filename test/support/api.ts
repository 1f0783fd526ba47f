import { EventSourceParserStream } from 'eventsource-parser/stream';

export const ADMIN_TOKEN = 'made-up-admin-token-for-tests';

/** A client that has opened a sign-in link, as the console does. */
export async function signIn(url: string, link: string) {
  const response = await apiAt(url, { origin: url }).request('POST', 'sign-in', { code: link.split('#')[1] });
  if (!response.ok) throw new Error(`${response.status} ${await response.text()}`);
  const setCookie = response.headers.get('set-cookie');
  const cookie = setCookie.split(';')[0];
  return { ...apiAt(url, { origin: url, cookie }), cookie, setCookie };
}

/** A client of the HTTP API, with a bearer token or with these headers in its place. */
export function apiAt(url: string, token: string | Record<string, string> = ADMIN_TOKEN) {
  const credential = typeof token === 'string' ? { authorization: `Bearer ${token}` } : token;
  const request = (method: string, path: string, body?: unknown, headers = {}) =>
    fetch(`${url}/api/v1/${path}`, {
      method,
      headers: { ...credential, 'content-type': 'application/json', ...headers },
      body: body === undefined ? undefined : JSON.stringify(body),
    });

  async function json(method: string, path: string, body?: unknown) {
    const response = await request(method, path, body);
    if (!response.ok) throw new Error(`${method} ${path}: ${response.status} ${await response.text()}`);
    return response.status === 204 ? undefined : response.json();
  }

  async function eventsOf(response: Response) {
    const text = await response.text();
    if (!response.ok) throw new Error(`${response.status} ${text}`);
    const field = (block, name) => block.match(new RegExp(`^${name}: (.*)$`, 'm'))?.[1];
    const events = text
      .split('\n\n')
      .flatMap((block) =>
        field(block, 'data') ? [{ ...JSON.parse(field(block, 'data')), eventId: field(block, 'id') }] : [],
      );
    const markdownOf = (type) => events.filter((event) => event.type === type).map(({ markdown }) => markdown);
    return {
      ...events.at(-1),
      events,
      answers: markdownOf('answer'),
      notices: markdownOf('notice'),
      errors: markdownOf('error'),
    };
  }

  return {
    request,
    json,
    eventsOf,
    status: async (method: string, path: string, body?: unknown, headers = {}) => {
      const response = await request(method, path, body, headers);
      await response.body?.cancel();
      return response.status;
    },
    /** Every page of a list. */
    async pages(path: string) {
      const pages = [await json('GET', path)];
      while (pages.at(-1).nextCursor) pages.push(await json('GET', `${path}&cursor=${pages.at(-1).nextCursor}`));
      return pages.map(({ items }) => items);
    },
    /** Gathers a stream's events as they come. */
    async listen(path: string, headers = {}) {
      const { body } = await request('GET', path, undefined, headers);
      const events = [];
      const hangUp = new AbortController();
      const gather = new WritableStream({
        write: ({ data, id }) => void events.push({ ...JSON.parse(data), eventId: id }),
      });
      const parsed = body.pipeThrough(new TextDecoderStream()).pipeThrough(new EventSourceParserStream());
      return {
        events,
        ended: parsed.pipeTo(gather, { signal: hangUp.signal }).catch(() => {}),
        close: () => hangUp.abort(),
      };
    },
    /** Resolves when the session rests, with the `result` event and all that came before it. */
    chat: async (body, headers = {}) => eventsOf(await request('POST', 'chat', body, headers)),
    /** Presses a button of the approval that a chat ended on. */
    async press({ sessionId, approval }, label: string) {
      const { action } = approval.buttons.find((button) => button.label === label);
      return eventsOf(await request('POST', 'chat', { sessionId, action }));
    },
  };
}
