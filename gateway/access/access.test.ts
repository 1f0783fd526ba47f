import { once } from 'node:events';
import { get } from 'node:http';
import { sql } from 'drizzle-orm';
import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest';
import { LIMITS } from '../../protocol/limits.ts';
import { ADMIN_TOKEN, apiAt, signIn } from '../../test/support/api.ts';
import { dial, startBareGateway } from '../../test/support/bare-gateway.ts';
import { DATABASES } from '../../test/support/both-databases.ts';
import { age } from '../../test/support/database.ts';
import { until } from '../../test/support/until.ts';
import { openConsole } from '../commands/console.ts';
import { ACCOUNTS } from '../people/accounts.ts';
import { transact } from '../sessions/transact.ts';
import { newSignInLink } from './issue.ts';

const PUBLIC_URL = 'https://patchbay.example.com';
const RANKS = ['viewer', 'member', 'admin'];
const TAKE_THEIR_OWN_SECRET = ['POST sign-in', 'GET shared', 'GET shared/transcript', 'GET shared/files/key_0'];

describe.each(DATABASES)('on $name', ({ options, newUrl }) =>
  describe('access', options, () => {
    let gateway;
    let paths;
    let people = 0;
    beforeAll(async () => {
      gateway = await startBareGateway({ databaseUrl: await newUrl(), publicUrl: PUBLIC_URL });
      ({ paths } = await gateway.api.json('GET', 'openapi.json'));
    });
    afterAll(() => gateway.close());

    const setRole = ({ id, name }, role) => transact(gateway.context, (work) => ACCOUNTS.set(work, id, { name, role }));
    const linkFor = async (person) =>
      (await transact(gateway.context, (work) => newSignInLink(work, person, PUBLIC_URL))).url;
    async function browserOf(role) {
      const person = { id: `telegram:${++people}`, name: role };
      await setRole(person, role);
      return { ...(await signIn(gateway.url, await linkFor(person))), person };
    }
    async function tokenOf(scope, maker = gateway.api) {
      const made = await maker.json('POST', 'tokens', { name: `a ${scope} token`, scope });
      return { ...apiAt(gateway.url, made.token), ...made };
    }
    async function share(api, expiresInHours = 1) {
      const session = await api.json('POST', 'sessions', {});
      const link = await api.json('POST', `sessions/${session.id}/shares`, { expiresInHours });
      return { ...apiAt(gateway.url, link.url.split('#')[1]), ...link, sessionId: session.id };
    }
    function routes() {
      return Object.entries({ ...paths, '/api/v1/openapi.json': { get: { 'x-role': 'viewer' } } }).flatMap(
        ([template, methods]) =>
          Object.entries(methods).map(([verb, { 'x-role': need = 'admin' }]) => {
            const [method, path] = [verb.toUpperCase(), template.replace('/api/v1/', '').replace(/{\w+}/g, 'key_0')];
            return { method, path, need, name: `${method} ${path}` };
          }),
      );
    }

    test('only signing in and share links are open, and those need a secret too', async () => {
      const open = routes().filter(({ need }) => need === 'anyone');
      expect(open.map(({ name }) => name)).toEqual(TAKE_THEIR_OWN_SECRET);
      const stranger = apiAt(gateway.url, { origin: gateway.url });
      for (const { method, path } of open)
        expect(await stranger.status(method, path, method === 'POST' ? { code: '' } : undefined)).toBe(401);
    });

    test('every other route is closed without a credential, or with one that was revoked', async () => {
      const [token, browser] = [await tokenOf('admin'), await browserOf('admin')];
      await gateway.api.json('DELETE', `tokens/${token.id}`);
      await browser.json('POST', 'sign-out');
      const closed = routes().filter(({ need }) => need !== 'anyone');
      expect(closed.length).toBeGreaterThan(40);
      for (const { method, path, name } of closed)
        for (const api of [apiAt(gateway.url, {}), token, browser])
          expect([name, await api.status(method, path)]).toEqual([name, 401]);
      expect(await apiAt(gateway.url, {}).status('GET', 'no-such-route')).toBe(401);
    });

    test.each([
      ['viewer', 'browser', 'viewer'],
      ['member', 'browser', 'member'],
      ['admin', 'browser', 'admin'],
      ['read-only', 'token', 'admin'],
      ['chat', 'token', 'member'],
      ['admin', 'token', 'admin'],
    ])('a %s %s passes exactly the routes that a %s may call', async (kind, credential, role) => {
      const api = await (credential === 'token' ? tokenOf(kind) : browserOf(kind));
      expect(await api.json('GET', 'me')).toMatchObject({ role, readOnly: kind === 'read-only' });
      for (const { method, path, need, name } of routes()) {
        if (need === 'anyone' || (credential === 'browser' && ['sign-out', 'sign-in-links'].includes(path))) continue;
        const allowed = RANKS.indexOf(role) >= RANKS.indexOf(need) && (kind !== 'read-only' || method === 'GET');
        const status = await api.status(method, path);
        const verdict = status === 403 ? 'refused' : [401, 500].includes(status) ? status : 'let in';
        expect([name, verdict]).toEqual([name, allowed ? 'let in' : 'refused']);
      }
    });

    test('tokens are paged, and no secret is stored or listed', async () => {
      const [token, browser, link] = [await tokenOf('chat'), await browserOf('member'), await share(gateway.api)];
      await token.json('GET', 'me');
      const listed = (await gateway.api.pages('tokens?limit=2')).flat();
      expect(listed).toEqual((await gateway.api.json('GET', 'tokens')).items);
      expect(listed.at(-1)).toMatchObject({ id: token.id, scope: 'chat', usedAt: expect.any(String) });

      const stored = await gateway.context.db.query((tx) =>
        tx.execute(sql`select c::text from credentials c union all select a::text from audit a`),
      );
      expect(JSON.stringify(stored)).toContain(token.id);
      for (const secret of [token.token, browser.cookie.split('=')[1], link.url.split('#')[1]])
        expect(JSON.stringify([stored, listed])).not.toContain(secret);
    });

    test('a link signs in one browser, and a preview of it uses nothing up', async () => {
      const { url } = await gateway.api.json('POST', 'sign-in-links');
      expect(url).toMatch(/^https:\/\/patchbay\.example\.com\/sign-in#\w{48}$/);
      await (await fetch(url.replace(PUBLIC_URL, gateway.url))).body.cancel();
      const tries = await Promise.allSettled([signIn(gateway.url, url), signIn(gateway.url, url)]);
      expect(tries.map(({ status }) => status).sort()).toEqual(['fulfilled', 'rejected']);

      const browser = tries.find(({ value }) => value).value;
      expect(browser.setCookie).toMatch(/Path=\/api\/v1; HttpOnly; SameSite=Strict$/);
      expect(await browser.json('GET', 'me')).toMatchObject({ role: 'admin' });
      expect(await browser.status('POST', 'sign-in-links')).toBe(403);
    });

    test('with no public URL, /console links to the address that the gateway listens on', async () => {
      const config = { ...gateway.context.config, publicUrl: undefined, host: '192.0.2.7', port: 7420 };
      const replies = [];
      await transact({ ...gateway.context, config }, async (work) =>
        openConsole.run(
          {
            ...{ work, session: { row: { private: true } }, conversationId: 'telegram:1' },
            ...{ sender: { id: 'telegram:1', name: 'viewer' }, reply: (markdown) => replies.push(markdown) },
          },
          '',
        ),
      );
      expect(replies).toEqual([expect.stringContaining('<http://192.0.2.7:7420/sign-in#')]);
    });

    test('HEAD leaves no stream listening', async () => {
      const listen = vi.spyOn(gateway.context.signals, 'on');
      expect(await gateway.api.status('HEAD', 'changes')).toBe(200);
      expect(listen).not.toHaveBeenCalled();
      listen.mockRestore();
    });

    test('behind https, the cookie is Secure', async () => {
      const code = (await gateway.api.json('POST', 'sign-in-links')).url.split('#')[1];
      const response = await apiAt(gateway.url, { origin: PUBLIC_URL }).request('POST', 'sign-in', { code });
      expect(response.headers.get('set-cookie')).toContain('; Secure');
    });

    test('a cookie counts only from the console’s own pages and names', async () => {
      const { cookie } = await browserOf('admin');
      const post = (headers) => apiAt(gateway.url, { cookie, ...headers }).status('POST', 'sessions', {});
      expect(await post({ origin: gateway.url })).toBe(201);
      expect(await post({ origin: PUBLIC_URL })).toBe(201);
      for (const origin of ['https://other.example', 'http://127.0.0.1:1', 'null'])
        expect(await post({ origin })).toBe(403);
      expect(await post({})).toBe(403);
      expect(await apiAt(gateway.url, { cookie, 'sec-fetch-site': 'same-site' }).status('GET', 'me')).toBe(403);

      async function askAs(host, others = {}) {
        const headers = { host, cookie, ...others };
        const [response] = await once(get(`${gateway.url}/api/v1/me`, { headers }), 'response');
        return response.resume().statusCode;
      }
      const hosts = [
        'patchbay.example.com',
        'localhost:7420',
        '[::1]:7420',
        'other.example',
        'localhost.other.example',
      ];
      expect(await Promise.all(hosts.map((host) => askAs(host)))).toEqual([200, 200, 200, 403, 403]);
      const behindProxy = (origin) => askAs('patchbay.example.com', { origin });
      expect([await behindProxy(PUBLIC_URL), await behindProxy('http://patchbay.example.com')]).toEqual([200, 403]);
    });

    test('a browser has its person’s role as of each request, and its streams end with it', async () => {
      const browser = await browserOf('admin');
      const changes = await browser.listen('changes');
      await setRole(browser.person, 'viewer');
      await changes.ended;
      expect(await browser.status('GET', 'tokens')).toBe(403);
      const unused = await linkFor(browser.person);
      await setRole(browser.person, 'removed');
      expect(await browser.status('GET', 'me')).toBe(401);
      await expect(signIn(gateway.url, unused)).rejects.toThrow('401');
    });

    test('revoking a token ends its streams, its browsers, its share links and its own tokens', async () => {
      const token = await tokenOf('admin');
      const browser = await signIn(gateway.url, (await token.json('POST', 'sign-in-links')).url);
      const [link, changes, made] = [await share(token), await token.listen('changes'), await tokenOf('chat', token)];
      await gateway.api.json('DELETE', `tokens/${token.id}`);
      await changes.ended;
      const statuses = [browser.status('GET', 'me'), link.status('GET', 'shared'), made.status('GET', 'me')];
      expect(await Promise.all(statuses)).toEqual([401, 401, 401]);
    });

    test('a new admin token ends all that the old one made, and nothing else', async ({ onTestFinished }) => {
      const newLink = async () => (await gateway.api.json('POST', 'sign-in-links')).url;
      const [browser, unused, link] = [
        await signIn(gateway.url, await newLink()),
        await newLink(),
        await share(gateway.api),
      ];
      const [token, person] = [await tokenOf('admin'), await browserOf('admin')];
      const [made, theirs] = [await tokenOf('admin', token), await tokenOf('admin', person)];
      const { context } = gateway;
      onTestFinished(() => void Object.assign(context, { adminToken: ADMIN_TOKEN }));
      context.adminToken = 'another-made-up-token';

      await expect(signIn(gateway.url, unused)).rejects.toThrow('401');
      const statuses = [
        link.status('GET', 'shared'),
        ...[browser, token, made, person, theirs].map((api) => api.status('GET', 'me')),
      ];
      expect(await Promise.all(statuses)).toEqual([401, 401, 401, 401, 200, 200]);
      for (const list of ['sign-ins', 'tokens'])
        expect(JSON.stringify(await theirs.json('GET', list))).not.toContain('api:admin');
    });

    test('an admin who is demoted loses the tokens that they made, and those made with them', async () => {
      const [admin, other] = [await browserOf('admin'), await tokenOf('admin')];
      const token = await tokenOf('admin', admin);
      const tokens = [token, await tokenOf('admin', token), other];
      await gateway.api.json('PUT', `people/${admin.person.id}`, { role: 'member' });
      expect(await Promise.all(tokens.map((api) => api.status('GET', 'me')))).toEqual([401, 401, 200]);
    });

    test('the tokens of someone who is taken out of PATCHBAY_ADMINS stop working', async () => {
      const [member, { admins }] = [await browserOf('member'), gateway.context.config];
      admins.push(member.person.id);
      const token = await tokenOf('admin', member);
      const tokens = [token, await tokenOf('chat', token)];
      const statuses = () => Promise.all(tokens.map((api) => api.status('GET', 'me')));
      expect(await statuses()).toEqual([200, 200]);
      admins.pop();
      expect(await statuses()).toEqual([401, 401]);
    });

    test('someone who is removed and let in again has none of their old sign-ins or links', async () => {
      const browser = await browserOf('member');
      const link = await share(browser);
      await gateway.api.json('DELETE', `people/${browser.person.id}`);
      await gateway.api.json('PUT', `people/${browser.person.id}`, { role: 'member' });
      expect([await browser.status('GET', 'me'), await link.status('GET', 'shared')]).toEqual([401, 401]);
    });

    test('people list and end their own sign-ins, and an admin anyone’s', async () => {
      const [one, other] = [await browserOf('member'), await browserOf('member')];
      const { items } = await one.json('GET', 'sign-ins');
      expect(items).toMatchObject([{ person: one.person, current: true }]);
      expect(await other.status('DELETE', `sign-ins/${items[0].id}`)).toBe(404);
      await gateway.api.json('DELETE', `sign-ins/${items[0].id}`);
      expect(await one.status('GET', 'me')).toBe(401);
    });

    test('a viewer can deny but not allow, and loses a session with its repo', async () => {
      const viewer = await browserOf('viewer');
      const { token } = await gateway.api.json('POST', 'workers', { name: 'bare' });
      const worker = await dial(gateway.url, token, { repo: 'app' });
      await worker.next('welcome');
      const chatting = viewer.chat({ text: 'secret plans' });
      const ask = {
        kind: 'tool',
        callId: 'call_1',
        title: 'Run?',
        detail: { language: '', text: 'ls' },
        notes: [],
        rules: [],
      };
      await worker.write(await worker.next('dispatch'), [{ type: 'asked', ask }]);
      const { sessionId, approval } = await chatting;

      expect((await viewer.json('GET', 'approvals')).items).toMatchObject([{ buttons: [{ label: 'Deny' }] }]);
      expect(await viewer.status('POST', `approvals/${approval.id}`, { action: 'allow' })).toBe(403);
      expect((await gateway.api.json('GET', `audit?action=refused&session=${sessionId}`)).items).toHaveLength(1);
      expect((await gateway.api.json('GET', 'overview')).queue.waiting).toBe(1);
      expect((await viewer.json('GET', 'sessions')).items).toHaveLength(1);

      const elsewhere = { name: 'viewer', role: 'viewer', grants: { app: 'none' } };
      await transact(gateway.context, (work) => ACCOUNTS.set(work, viewer.person.id, elsewhere));
      for (const list of ['sessions', 'approvals']) expect((await viewer.json('GET', list)).items).toEqual([]);
      expect(await viewer.status('GET', `sessions/${sessionId}/transcript`)).toBe(404);

      worker.socket.close();
      await until(async () => (await gateway.api.json('GET', 'overview')).workers.online === 0);
      expect(await gateway.api.status('GET', `sessions/${sessionId}/diff`)).toBe(503);
      await gateway.api.json('POST', `chat/${sessionId}/abort`);
      expect(await gateway.api.status('DELETE', `sessions/${sessionId}`)).toBe(204);
    });

    test('links, shares and sign-ins expire', async () => {
      const [browser, brief, long] = [await browserOf('admin'), await share(gateway.api), await share(gateway.api, 48)];
      const link = await linkFor(browser.person);
      await age(gateway.context.db, '61 minutes');
      await expect(signIn(gateway.url, link)).rejects.toThrow('expired');
      const statuses = [brief.status('GET', 'shared'), long.status('GET', 'shared'), browser.status('GET', 'me')];
      expect(await Promise.all(statuses)).toEqual([401, 200, 200]);
      await age(gateway.context.db, '14 days');
      expect(await browser.status('GET', 'me')).toBe(401);
    });

    // Last, since it shuts the admin token out for a minute.
    test('no other secret is a token, and guessing shuts out only what can be guessed', async () => {
      const [token, browser, link] = [await tokenOf('admin'), await browserOf('admin'), await share(gateway.api)];
      const code = (await linkFor(browser.person)).split('#')[1];
      for (const secret of [code, browser.cookie.split('=')[1]])
        expect(await apiAt(gateway.url, secret).status('GET', 'me')).toBe(401);
      for (const { method, path, need, name } of routes())
        if (need !== 'anyone')
          expect([name, await link.status(method, path)]).toEqual([name, expect.toBeOneOf([401, 429])]);

      const guesses = Array.from({ length: LIMITS.failedRequestsPerMinute + 20 }, () =>
        apiAt(gateway.url, 'wrong').status('GET', 'me'),
      );
      expect(await Promise.all(guesses)).toContain(429);
      expect([await token.status('GET', 'me'), await browser.status('GET', 'me')]).toEqual([200, 200]);
    });
  }),
);
