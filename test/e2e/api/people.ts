import { expect, test } from 'vitest';
import { bash, gate, steps } from '../../fakes/model/index.ts';
import { apiAt, signIn } from '../../support/api.ts';
import { freePort } from '../../support/loopback.ts';
import { scratchFolder } from '../../support/scratch.ts';
import { rests, sees, seesCard } from '../../support/talk.ts';
import { until } from '../../support/until.ts';
import { call } from './sessions.ts';

export function peopleTests(stack) {
  /** A member, with their DM and a browser that they signed in from it. */
  async function member() {
    const dm = stack.open(stack.telegram);
    dm.say('/console');
    const [link] = (await sees(dm, 'signs you in')).text.match(/http\S+/);
    return { dm, person: dm.person, api: await signIn(stack.url, link) };
  }

  test('a member signs in from a DM, and reaches their own sessions and nobody else’s', async () => {
    const [ann, bob] = await Promise.all([member(), member()]);
    expect(await ann.api.json('GET', 'me')).toEqual({
      person: ann.person,
      role: 'member',
      readOnly: false,
      repos: ['app'],
    });
    const key = { 'idempotency-key': 'the same' };
    const [{ sessionId }, bobs] = [
      await ann.api.chat({ text: 'quokka plans' }, key),
      await bob.api.chat({ text: 'other' }, key),
    ];
    expect(bobs.answers).toEqual(['Echo: other']);
    expect((await ann.api.json('GET', 'sessions')).items).toMatchObject([{ id: sessionId, owner: ann.person }]);
    expect((await bob.api.json('GET', 'sessions?q=quokka')).items).toEqual([]);

    const { paths } = await stack.api.json('GET', 'openapi.json');
    for (const [template, methods] of Object.entries(paths).filter(([path]) => /\/(sessions|chat)\/{/.test(path))) {
      const path = `${template.replace('/api/v1/', '').replace(/{\w+}/g, sessionId)}?name=a`;
      for (const [method, { 'x-role': need }] of Object.entries(methods)) {
        const status = await bob.api.status(method.toUpperCase(), path, method === 'get' ? undefined : {});
        expect([method, path, status]).toEqual([method, path, need ? 404 : 403]);
      }
    }
    expect(await bob.api.status('POST', 'chat', { text: 'hi', sessionId })).toBe(404);
    for (const text of ['/sessions', '/search quokka', `/resume ${sessionId}`])
      expect((await bob.api.chat({ text, sessionId: bobs.sessionId })).notices.join()).not.toContain('quokka plans');
    expect((await bob.api.chat({ text: '/audit' })).notices).toEqual([expect.stringContaining('is for admins')]);
    expect((await bob.api.chat({ text: '/console' })).notices).toEqual([expect.stringContaining('in a DM')]);
  });

  test('an admin who looks in sees no personal memory, and leaves no replies for the owner to read', async () => {
    const { api } = await member();
    const save = call('memory', { action: 'save', personal: true, text: 'Likes marmalade' });
    stack.model.on('note my taste', steps(save, { text: 'Noted.' }));
    const { sessionId } = await api.chat({ text: 'note my taste' });
    const read = async (client, path) => (await client.request('GET', path)).text();
    const guest = apiAt(stack.url, (await api.json('POST', `sessions/${sessionId}/shares`, {})).url.split('#')[1]);
    const fork = await stack.api.json('POST', `sessions/${sessionId}/fork`, {});

    expect(await read(api, `sessions/${sessionId}/transcript`)).toContain('marmalade');
    expect(await read(guest, 'shared/transcript')).not.toContain('marmalade');
    for (const id of [sessionId, fork.id])
      for (const view of ['transcript', 'trace', 'export', 'export?format=jsonl'])
        expect(await read(stack.api, `sessions/${id}/${view}`)).not.toContain('marmalade');

    expect((await stack.api.chat({ text: '/team', sessionId })).notices).toHaveLength(1);
    const replayed = await api.eventsOf(
      await api.request('GET', `chat/${sessionId}`, undefined, { 'last-event-id': '0' }),
    );
    expect(replayed).toMatchObject({
      answers: ['Noted.'],
      notices: expect.not.arrayContaining([expect.stringContaining('admin')]),
    });
  });

  test('a turn in Telegram is followed live and decided from the console, by those entitled', async () => {
    const [{ dm, api, person }, stranger] = await Promise.all([member(), member()]);
    const held = gate();
    stack.model.on('from my phone', steps(bash('touch phone'), { text: ['Half, ', held.opened, 'whole.'] }));
    const changes = await api.listen('changes');
    dm.say('from my phone');
    await until(() => changes.events.some(({ topic }) => topic === 'approvals'));
    changes.close();
    await seesCard(dm, 'touch phone');
    const [approval] = (await api.json('GET', 'approvals')).items;
    expect(approval).toMatchObject({ requestedBy: person, repo: 'app', ask: { detail: { text: 'touch phone' } } });
    expect(approval.buttons.map(({ label }) => label)).toEqual(['Allow', 'Always allow', 'Deny']);
    expect((await stranger.api.json('GET', 'approvals')).items).toEqual([]);
    expect(await stranger.api.status('POST', `approvals/${approval.id}`, { action: 'allow' })).toBe(404);
    await expect(api.json('POST', `approvals/${approval.id}`, { action: 'yes' })).rejects.toThrow(
      'expected allow, always, deny',
    );

    const waiting = await api.eventsOf(await api.request('GET', `chat/${approval.sessionId}`));
    expect(waiting.events.map(({ type }) => type)).toEqual(['session', 'approval', 'result']);
    await api.json('POST', `approvals/${approval.id}`, { action: approval.buttons[0].action });
    expect(await api.status('POST', `approvals/${approval.id}`, { action: 'deny' })).toBe(409);
    await sees(dm, `Allowed by ${person.name}`);

    const stream = await stack.api.listen(`chat/${approval.sessionId}`);
    await until(() => stream.events.some(({ append }) => append === 'Half, '));
    dm.say('/status');
    await sees(dm, 'Mode: ');
    held.open();
    await stream.ended;
    const said = stream.events.filter(({ markdown }) => markdown);
    expect(said).toMatchObject([{ type: 'answer', markdown: 'Half, whole.' }]);

    const resume = async ({ eventId }) =>
      stack.api.eventsOf(
        await stack.api.request('GET', `chat/${approval.sessionId}`, undefined, { 'last-event-id': eventId }),
      );
    expect((await resume(stream.events[0])).answers).toEqual(['Half, whole.']);
    expect((await resume(said[0])).answers).toEqual([]);
  });

  test('hints of change reach those who may see the session, on any gateway', async () => {
    let { url } = stack;
    if (stack.env.PATCHBAY_DATABASE_URL) {
      const port = await freePort();
      await stack
        .program('gateway', {
          PATCHBAY_PORT: `${port}`,
          PATCHBAY_HOME: scratchFolder('home'),
          TELEGRAM_BOT_TOKEN: undefined,
        })
        .start();
      url = `http://127.0.0.1:${port}`;
    }
    const people = await Promise.all([member(), member()]);
    const [ann, bob] = await Promise.all(people.map(({ api }) => apiAt(url, { cookie: api.cookie }).listen('changes')));
    const admin = await apiAt(url).listen('changes');
    const hears = ({ events }, id) => events.filter(({ sessionId }) => sessionId === id).length;

    people[0].dm.say('something new');
    await sees(people[0].dm, 'Echo: something new');
    const { sessionId } = await rests(people[0].dm);
    await until(() => hears(ann, sessionId) && hears(admin, sessionId));
    await stack.api.json('POST', 'tokens', { name: 'heard', scope: 'chat' });
    await until(() => admin.events.some(({ topic }) => topic === 'tokens'));

    // No turn has run in it, so only the write can tell.
    const { id } = await people[1].api.json('POST', 'sessions', {});
    await people[1].api.json('PATCH', `sessions/${id}`, { pinned: true });
    await until(() => hears(bob, id));
    expect(bob.events[0].topic).toBe('all');
    expect(
      bob.events.filter(({ topic, sessionId }) => sessionId !== id && !['all', 'workers', 'settings'].includes(topic)),
    ).toEqual([]);
    for (const stream of [ann, bob, admin]) stream.close();
  });
}
