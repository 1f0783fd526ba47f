// All that a run leaves behind, as plain data. The checkers see nothing else.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { SessionEvent } from '../../protocol/events.ts';
import type { ShownMessage } from '../fakes/chat.ts';
import type { Crowd } from './crowd.ts';
import type { Reply } from './mind.ts';
import type { Blow } from './storm.ts';
import type { Deed, Talk } from './talk.ts';
import type { World } from './world.ts';

const LEDGER_LINE = /^(\S+) (\d+) .*\/(worker\d)\/\S+ (.*)$/gm;

export interface Conversation {
  id: string;
  stranger: string;
  /** Only the stranger wrote here. */
  isIntrusion?: boolean;
  waitsFor?: string;
  deeds: Deed[];
  shown: (ShownMessage & { seenAtMs: number })[];
  /** From the tool's own ledger. `found` is the earlier runs whose edits were in the workspace. */
  runs: { effect: string; atMs: number; worker: string; found: string[] }[];
  // The rest is from the database, oldest first.
  events: (SessionEvent & { seq: number; turn: number; attempt: number; atMs: number })[];
  states: { turn: number; attempt: number; status: string; worker: string; resumes: number; atMs: number }[];
  inbox: { id: number; by: string; text: string; state: string; atMs: number }[];
  approvals: { id: string; callId?: string; outcome: string | null; by?: string }[];
  outbox: { id: number; state: string; partsSent: number; revises?: string; error?: string }[];
}

export interface Evidence {
  conversations: Conversation[];
  replies: Reply[];
  blows: Blow[];
  secrets: Record<string, string>;
  /** Everything written in each place that a secret must not reach. */
  writings: { chat: string; logs: string; database: string; model: string; tools: string };
  /** What the fakes refused, as the real services would. */
  refusals: { model: string[]; chat: string[] };
  crashes: string[];
  openStreams: number;
}

export async function gatherEvidence(world: World, crowd: Crowd, blows: Blow[]): Promise<Evidence> {
  const { folder, sql, workers, machines, mind, model, slack, telegram } = world;
  const read = (name: string) => readFileSync(join(folder, name), 'utf8');
  const tables = await sql`select tablename as name from pg_tables where schemaname = 'public'`;
  const rows = Object.fromEntries(
    await Promise.all(tables.map(async ({ name }) => [name, await sql`table ${sql(name)}`])),
  );
  const states = await sql`select * from chaos.states order by id`;
  const runs = [...read('ledger').matchAll(LEDGER_LINE)].map(([, effect, atMs, worker, found]) => ({
    effect,
    atMs: Number(atMs),
    worker,
    found: found.split(' '),
  }));

  function conversationOf(talk: Talk): Conversation {
    talk.look();
    const { thread, deeds, waitsFor, cast } = talk;
    const session = rows.sessions.find(({ conversationId }) => conversationId === thread.id);
    const here = (table) => table.filter(({ conversationId }) => conversationId === thread.id);
    const ofSession = (table) => table.filter(({ sessionId }) => sessionId === session?.id);
    const byId = (a, b) => a.id - b.id;
    return {
      id: thread.id,
      stranger: cast.stranger.id,
      isIntrusion: crowd.intrusions.includes(talk),
      waitsFor,
      deeds,
      shown: thread
        .messages()
        .map((message) => ({ ...message, seenAtMs: talk.seenAtMs.get(message.id) ?? Date.now() })),
      runs: runs.filter(({ effect }) => deeds.some(({ what }) => effect.startsWith(`${what}fx`))),
      events: ofSession(rows.events)
        .map(({ body, seq, turn, attempt, createdAt }) => ({
          ...JSON.parse(body),
          seq,
          turn,
          attempt,
          atMs: +createdAt,
        }))
        .map((event) => (event.type === 'epoch' ? { ...event, system: '', tools: [] } : event))
        .sort((a, b) => a.seq - b.seq),
      states: ofSession(states).map(({ turn, attempt, status, workerId, resumes, at }) => {
        const worker = workers.find(({ id }) => id === workerId)?.name;
        return { turn, attempt, status, worker, resumes, atMs: +at };
      }),
      inbox: here(rows.inbox)
        .sort(byId)
        .map(({ id, sender, input, state, createdAt }) => ({
          id: Number(id),
          by: JSON.parse(sender).id,
          text: JSON.parse(input).text,
          state,
          atMs: +createdAt,
        })),
      approvals: here(rows.approvals).map(({ id, ask, outcome, decidedBy }) => ({
        id,
        callId: JSON.parse(ask).callId,
        outcome,
        by: JSON.parse(decidedBy)?.id,
      })),
      outbox: here(rows.outbox)
        .sort(byId)
        .map(({ id, state, partsSent, message, error }) => ({
          id,
          state,
          partsSent,
          revises: JSON.parse(message).revises,
          error,
        })),
    };
  }

  const talks = [...crowd.talks, ...crowd.intrusions];
  const privately = slack.ephemerals.map(({ text }) => text);
  return {
    conversations: talks.map(conversationOf),
    replies: mind.replies,
    blows,
    secrets: world.secrets,
    writings: {
      chat: [...talks.flatMap(({ thread }) => thread.history()), ...privately].join('\n'),
      logs: machines.map(({ program }) => program.output).join('\n'),
      database: JSON.stringify(rows),
      model: [...mind.shown].join('\n'),
      tools: read('tool-environments'),
    },
    refusals: { model: model.violations, chat: [...slack.violations, ...telegram.violations] },
    crashes: machines.flatMap(({ crashes }) => crashes),
    openStreams: model.openStreams(),
  };
}
