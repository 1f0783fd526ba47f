// A strict Slack on loopback: the Web API, and events by Socket Mode or signed HTTP.
import { randomUUID } from 'node:crypto';
import { serveOnLoopback } from '../../support/loopback.ts';
import type { ChatFake, FakePerson, Fault } from '../chat.ts';
import { openAside } from './asides.ts';
import { addFault, type Deliver, openConversation, userIdOf } from './conversation.ts';
import { type Envelope, eventCallback } from './envelope.ts';
import { SignedHttp } from './signed-http.ts';
import { SocketMode } from './socket-mode.ts';
import { WebApi } from './web-api.ts';
import { BOT, type Json, SECRETS, Workspace } from './workspace.ts';

export async function startFakeSlack({ mode, rateLimits = false }: { mode: 'socket' | 'http'; rateLimits?: boolean }) {
  const workspace = new Workspace();
  const loopback = await serveOnLoopback((...call) => api.handle(...call));
  workspace.url = loopback.url;
  const sockets = new SocketMode(loopback.server, workspace.violations);
  const http = new SignedHttp();
  const transport = mode === 'socket' ? sockets : http;
  const everySent: Envelope[] = [];

  const deliver: Deliver = (type, payloads, line) => {
    let latest: Envelope[] = [];
    const send = (tries: number) => {
      latest = payloads.map((payload) => ({ type, payload, line, tries, acknowledged: false }));
      everySent.push(...latest);
      for (const envelope of latest) transport.send(envelope);
    };
    send(0);
    return {
      get acknowledged() {
        return latest.every(({ acknowledged }) => acknowledged);
      },
      redeliver: () => send(1),
    };
  };
  const emit = (event: Json, line: string = randomUUID()) =>
    deliver('events_api', [eventCallback(event, workspace)], line);

  const api = new WebApi({
    workspace,
    rateLimits,
    echo: (event, thread) => emit(event, `echo:${thread?.ts}`),
    newTicket: () => sockets.newTicket(),
  });
  const openIn = (channel: string, person: FakePerson) =>
    openConversation(workspace, workspace.newThread(channel), person, deliver);

  const threadsIn = (channel: string, person: FakePerson) =>
    (workspace.channels.get(channel) ?? []).map((thread) => openConversation(workspace, thread, person, deliver));

  return {
    platform: 'slack',
    env: {
      SLACK_BOT_TOKEN: SECRETS.botToken,
      SLACK_API_URL: `${loopback.url}/api/`,
      ...(mode === 'socket' ? { SLACK_APP_TOKEN: SECRETS.appToken } : { SLACK_SIGNING_SECRET: SECRETS.signingSecret }),
    } as Record<string, string>,
    violations: workspace.violations,
    deliverTo(gatewayUrl: string) {
      http.gatewayUrl = gatewayUrl;
    },
    /** `profile` adds to what `users.info` says of them. */
    person(number: number, profile?: Json) {
      const userId = `U${String(number).padStart(8, '0')}`;
      workspace.people.set(userId, `User${number}`);
      if (profile) workspace.profiles.set(userId, profile);
      return { id: `slack:${userId}`, name: `User${number}` };
    },
    /** Each person has a channel of their own, unless one is named. */
    open: (person: FakePerson, channel = userIdOf(person).replace('U', 'C')) => openIn(channel, person),
    /** A new thread in this person's DM with the bot. */
    openDirect: (person: FakePerson) => openIn(userIdOf(person).replace('U', 'D'), person),
    /** The threads that are in a channel, or in this person's DM, whoever began them. */
    threadsIn,
    directThreads: (person: FakePerson) => threadsIn(userIdOf(person).replace('U', 'D'), person),
    openAside: (person: FakePerson, channel: string) => openAside(workspace, channel, person, deliver),
    /** Channels that are shared with another organisation. */
    sharedChannels: workspace.sharedChannels,
    features: workspace.features,
    advance(ms: number) {
      workspace.aheadMs += ms;
    },

    /** The markup that mentions someone, or the bot. */
    mention: (person?: FakePerson) => `<@${person ? userIdOf(person) : BOT.user}>`,
    /** Sends any event, alongside whatever else is on its way. */
    emit: (event: Json) => emit(event),
    allAcknowledged: () => everySent.every(({ acknowledged }) => acknowledged),
    sockets,
    ephemerals: workspace.ephemerals,
    scopes: api.scopes,
    calls: api.calls,
    callsTo: (method: string) => api.calls.filter((call) => call.method === method),
    /** Makes a method fail wherever it is aimed. `error` is the code of a refusal. */
    failMethod(method: string, fault: Fault & { error?: string }) {
      api.faults.set(method, api.faults.get(method) ?? new Set());
      return addFault(api.faults.get(method), fault);
    },
    /** Keeps calls to a method waiting, with no effect, until the returned function is called. */
    holdMethod(method: string) {
      let release = () => {};
      api.holds.set(method, new Promise((resolve) => (release = resolve)));
      return release;
    },

    async close() {
      sockets.close();
      http.close();
      await loopback.close();
    },
  } satisfies ChatFake & Json;
}
