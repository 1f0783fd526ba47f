import { sql } from 'drizzle-orm';
import {
  bigint,
  boolean,
  customType,
  date,
  doublePrecision,
  index,
  integer,
  pgTable,
  primaryKey,
  text,
  timestamp,
  unique,
} from 'drizzle-orm/pg-core';
import type { Ask, Decision } from '../protocol/ask.ts';
import type { AuditAction, AuditEntry } from '../protocol/audit.ts';
import type { Outgoing } from '../protocol/chat.ts';
import type { SessionEvent, SessionStatus } from '../protocol/events.ts';
import type { Errand, WorkerInfo } from '../protocol/frames.ts';
import type { Input } from '../protocol/input.ts';
import type { Mode, Person } from '../protocol/policy.ts';
import type { RunOutcome, Timing, Trigger } from '../protocol/schedules.ts';

/** JSON in a text column: `jsonb` would reorder keys, and neither it nor plain text can hold NUL. */
const json = <Data>() =>
  customType<{ data: Data; driverData: string | null }>({
    dataType: () => 'text',
    toDriver: (value) => (value === null ? null : JSON.stringify(value)),
    fromDriver: (value) => JSON.parse(value ?? 'null'),
  })();

const moment = () => timestamp({ withTimezone: true });
const createdAt = () => moment().notNull().defaultNow();
const serial = () => bigint({ mode: 'number' }).primaryKey().generatedByDefaultAsIdentity();
const counter = () => integer().notNull().default(0);
const flag = () => boolean().notNull().default(false);
const usd = () => doublePrecision().notNull().default(0);
const tokens = () => bigint({ mode: 'number' }).notNull().default(0);
const bytea = customType<{ data: Buffer }>({ dataType: () => 'bytea' });
const tsvector = customType<{ data: string }>({ dataType: () => 'tsvector' });

export const workers = pgTable('workers', {
  id: text().primaryKey(),
  name: text().notNull(),
  tokenHash: text().notNull().unique(),
  /** What the worker says of itself. The next four are what admins say. */
  info: json<WorkerInfo>(),
  labels: json<string[]>().notNull().default(sql`'[]'`),
  /** The only repos that its token may serve. Null means any. */
  allowedRepos: json<string[]>(),
  /** Only this person's turns run on it. */
  ownerId: text(),
  draining: flag(),
  /** The worker's current socket, and the gateway that holds it. */
  linkId: text(),
  gatewayId: text(),
  /** The run of the worker that holds the socket. */
  process: text(),
  seenAt: moment(),
  /** When it counts as offline, unless it is heard from again. */
  onlineUntil: moment(),
  revokedAt: moment(),
  createdAt: createdAt(),
});

/** A session has at most one active turn, so that turn lives in this row, and locking the row locks the turn. */
export const sessions = pgTable(
  'sessions',
  {
    id: text().primaryKey(),
    /** Where replies go: the conversation in which the latest turn began. */
    conversationId: text().notNull(),
    ownerId: text().notNull(),
    /** The channel, group or DM that it lives in, which decides who may see it. */
    placeId: text().notNull(),
    private: flag(),
    title: text(),
    repo: text(),
    /** A profile's name or `vendor/model`. Null means the default. */
    model: text(),
    mode: text().$type<Mode>().notNull(),
    allowRules: json<string[]>().notNull(),
    workerId: text().references(() => workers.id),
    /** A label that its worker must have, beyond those that its repo needs. */
    label: text(),
    verbose: flag(),
    /** Replies that do not mention the bot are left alone. */
    muted: flag(),
    pinned: flag(),
    /** Left out of lists, unless asked for. */
    archived: flag(),
    costUsd: usd(),
    /** Tokens of calls whose price is unknown. */
    unpricedTokens: tokens(),
    /** How many times an admin has allowed the session's budget again. */
    raises: counter(),
    lastSeq: counter(),
    /** How much of the log is in `passages`. */
    indexedSeq: counter(),
    /** The log's length when the workspace was last shelved, or found to need keeping. */
    shelvedSeq: counter(),

    turn: counter(),
    status: text().$type<SessionStatus>().notNull().default('new'),
    principal: json<Person>(),
    /** The inbox row that began the turn. */
    openingInputId: bigint({ mode: 'number' }),
    /** How long the turn's earlier attempts ran. Waiting for a person does not count. */
    turnWorkedMs: counter(),
    turnCalls: counter(),
    turnCostUsd: usd(),
    turnUnpricedTokens: tokens(),
    turnRaises: counter(),
    attempt: counter(),
    resumes: counter(),
    /** The attempt's last sign of life: the start of its lease while running, the cut-off while queued again. */
    aliveAt: moment(),
    /** The log's length when the lease ran out. While it is still that, the same attempt may go on. */
    lapsedAtSeq: integer(),
    /** Someone chose to wait for the session's worker, so this turn does not move by itself. */
    staysPut: flag(),
    /** Whether the chat has been told why this turn is still queued. */
    waitExplained: flag(),
    statusAt: createdAt(),
    createdAt: createdAt(),
  },
  (table) => [
    index().on(table.status, table.statusAt).where(sql`${table.status} in ('queued', 'running')`),
    index().on(table.ownerId),
    index().on(table.placeId),
    index().on(table.statusAt, table.id),
    index('sessions_listed_index').on(table.archived, table.pinned, table.statusAt, table.id),
    index('sessions_unfinished_index').on(table.statusAt).where(sql`${table.status} in ('failed', 'stopped')`),
    index('sessions_waiting_index').on(table.statusAt).where(sql`${table.status} = 'waiting'`),
    index('sessions_unshelved_index').on(table.statusAt).where(sql`${table.shelvedSeq} < ${table.lastSeq}`),
    index('sessions_unindexed_index').on(table.id).where(sql`${table.indexedSeq} < ${table.lastSeq}`),
  ],
);

const sessionId = () => text().references(() => sessions.id, { onDelete: 'cascade' });

export const conversations = pgTable(
  'conversations',
  {
    id: text().primaryKey(),
    sessionId: sessionId().notNull(),
    /** The adapter's note on a preview that is a real message, so that the final can replace it after a crash. */
    preview: text(),
    createdAt: createdAt(),
  },
  (table) => [index().on(table.sessionId)],
);

export const events = pgTable(
  'events',
  {
    sessionId: sessionId().notNull(),
    seq: integer().notNull(),
    turn: integer().notNull(),
    attempt: integer().notNull(),
    type: text().$type<SessionEvent['type']>().notNull(),
    body: json<SessionEvent>().notNull(),
    createdAt: createdAt(),
  },
  (table) => [primaryKey({ columns: [table.sessionId, table.seq] })],
);

/** Every message and click that was acknowledged. Messages for the agent wait here until they enter the log. */
export const inbox = pgTable(
  'inbox',
  {
    id: serial(),
    key: text().notNull().unique(),
    conversationId: text().notNull(),
    sessionId: sessionId(),
    sender: json<Person>().notNull(),
    input: json<Input>().notNull(),
    /** Set while more parts may join it, or its files are still to be fetched. */
    gatherUntil: moment(),
    state: text().$type<'pending' | 'consumed' | 'dropped' | 'handled' | 'refused'>().notNull(),
    createdAt: createdAt(),
  },
  (table) => [index().on(table.sessionId, table.id).where(sql`${table.state} = 'pending'`)],
);

export const approvals = pgTable(
  'approvals',
  {
    id: text().primaryKey(),
    sessionId: sessionId().notNull(),
    conversationId: text().notNull(),
    ask: json<Ask>().notNull(),
    /** The people who were sent the card by DM as well. */
    copiedTo: json<string[]>().notNull(),
    /** Null while it waits. */
    outcome: text().$type<Decision['choice'] | 'cancelled'>(),
    decidedBy: json<Person>(),
    decidedAt: moment(),
    createdAt: createdAt(),
  },
  (table) => [index().on(table.sessionId), index().on(table.createdAt).where(sql`${table.outcome} is null`)],
);

export const outbox = pgTable(
  'outbox',
  {
    id: serial(),
    conversationId: text().notNull(),
    key: text().unique(),
    message: json<Outgoing>().notNull(),
    /** `posted` rows are for API clients, which fetch them. */
    state: text().$type<'pending' | 'sent' | 'dead' | 'posted'>().notNull(),
    partsSent: counter(),
    /** The platform's id for the last part sent. */
    messageRef: text(),
    /** The next part may have reached the platform already. */
    unsure: flag(),
    failures: counter(),
    retryAt: moment(),
    error: text(),
    createdAt: createdAt(),
  },
  (table) => [
    index('outbox_conversation_index').on(table.conversationId, table.id),
    index('outbox_undelivered_index')
      .on(table.state, table.conversationId, table.id)
      .where(sql`${table.state} in ('pending', 'dead')`),
  ],
);

/** Names the one gateway that runs each bot. */
export const leases = pgTable('leases', {
  name: text().primaryKey(),
  holder: text().notNull(),
  expiresAt: moment().notNull(),
});

/** Attachments, and files that the agent sends. Their names and types are in whatever refers to them. */
export const blobs = pgTable(
  'blobs',
  {
    id: text().notNull(),
    part: integer().notNull(),
    sessionId: sessionId().notNull(),
    data: bytea().notNull(),
    /** Whose allowance it counts against, if it came through the API. */
    uploadedBy: text(),
    createdAt: createdAt(),
  },
  (table) => [
    primaryKey({ columns: [table.id, table.part] }),
    index().on(table.sessionId),
    index().on(table.uploadedBy).where(sql`${table.uploadedBy} is not null`),
  ],
);

/** Questions for a worker that are still unanswered. */
export const errands = pgTable('errands', {
  id: integer().primaryKey().generatedByDefaultAsIdentity(),
  sessionId: sessionId().notNull(),
  conversationId: text().notNull(),
  workerId: text().notNull(),
  frame: json<Omit<Errand, 'id'>>().notNull(),
  createdAt: createdAt(),
});

/** What people wrote and the agent answered, for full-text search. */
export const passages = pgTable(
  'passages',
  { sessionId: sessionId().notNull(), seq: integer().notNull(), words: tsvector().notNull() },
  (table) => [primaryKey({ columns: [table.sessionId, table.seq] }), index().using('gin', table.words)],
);

/** What the agent has learned about a repo or a person. */
export const memories = pgTable(
  'memories',
  {
    id: serial(),
    /** `repo:NAME`, or a person's id. */
    scope: text().notNull(),
    text: json<string>().notNull(),
    words: tsvector().notNull(),
    /** The tool call that saved it, so that a repeat saves nothing. */
    key: text().notNull().unique(),
    source: json<{ sessionId?: string; by: Person }>().notNull(),
    createdAt: createdAt(),
  },
  (table) => [index().on(table.scope, table.id), index().using('gin', table.words)],
);

/** What a team changes as it goes: bindings, profiles, rules. Each kind has a schema in the gateway. */
export const settings = pgTable(
  'settings',
  { kind: text().notNull(), name: text().notNull(), value: json<unknown>().notNull() },
  (table) => [primaryKey({ columns: [table.kind, table.name] })],
);

/** What each person's turns have cost, day by day. Rows with no repo and no model hold raises. */
export const spending = pgTable(
  'spending',
  {
    day: date().notNull(),
    personId: text().notNull(),
    personName: json<string>(),
    repo: text().notNull().default(''),
    model: text().notNull().default(''),
    /** Charges that are made at the same moment go to different rows, and so do not wait for each other. */
    slot: counter(),
    usd: usd(),
    /** Tokens of calls whose price is unknown. */
    tokens: tokens(),
    calls: counter(),
    /** Of all calls, cached tokens included. */
    inputTokens: tokens(),
    outputTokens: tokens(),
    raises: counter(),
  },
  (table) => [primaryKey({ columns: [table.day, table.personId, table.repo, table.model, table.slot] })],
);

/** Short-lived codes by which people join, become the first admin, or link their accounts. */
export const codes = pgTable(
  'codes',
  {
    hash: text().primaryKey(),
    purpose: text().$type<'join' | 'admin' | 'link'>().notNull(),
    personId: text().notNull(),
    name: json<string>().notNull(),
    conversationId: text().notNull(),
    expiresAt: moment().notNull(),
  },
  (table) => [unique().on(table.purpose, table.personId)],
);

/** Secrets that open the HTTP API: named tokens, one-time sign-in links, signed-in browsers and share links. */
export const credentials = pgTable(
  'credentials',
  {
    id: text().primaryKey(),
    kind: text().$type<'token' | 'link' | 'browser' | 'share'>().notNull(),
    hash: text().notNull().unique(),
    /** Whom a link or a browser signs in. For a token or a share, who made it. */
    person: json<Person>().notNull(),
    name: json<string>().notNull(),
    scope: text().$type<'read-only' | 'chat' | 'admin'>(),
    /** What a share shows. */
    sessionId: sessionId(),
    expiresAt: moment(),
    usedAt: moment(),
    createdAt: createdAt(),
  },
  (table) => [index().on(table.sessionId)],
);

/** Jobs: messages that are sent in someone's name, at set times or on a webhook. */
export const jobs = pgTable(
  'jobs',
  {
    id: serial(),
    /** The request that made it, so that a repeat makes no second one. */
    key: text().notNull().unique(),
    ownerId: text().notNull(),
    ownerName: json<string>().notNull(),
    /** Each run's thread opens beside this conversation. */
    conversationId: text().notNull(),
    placeId: text().notNull(),
    private: flag(),
    repo: text().notNull(),
    model: text(),
    mode: text().$type<Mode>().notNull(),
    task: json<string>().notNull(),
    timing: json<Timing>().notNull(),
    timeZone: text().notNull(),
    /** Null for a webhook, and once nothing is left to run. */
    nextAt: moment(),
    pausedBecause: json<string>(),
    failuresInARow: counter(),
    /** Signs the job's webhook. */
    secret: text(),
    createdAt: createdAt(),
  },
  (table) => [index().on(table.nextAt).where(sql`${table.pausedBecause} is null`), index().on(table.ownerId)],
);

export const jobRuns = pgTable(
  'job_runs',
  {
    id: serial(),
    jobId: bigint({ mode: 'number' })
      .notNull()
      .references(() => jobs.id, { onDelete: 'cascade' }),
    trigger: text().$type<Trigger>().notNull(),
    /** The run is this session's first turn. */
    sessionId: text().references(() => sessions.id, { onDelete: 'set null' }),
    outcome: text().$type<RunOutcome>().notNull(),
    createdAt: createdAt(),
  },
  (table) => [
    index().on(table.jobId, table.id),
    index('job_runs_active_index').on(table.jobId).where(sql`${table.outcome} = 'active'`),
  ],
);

/** It names sessions without depending on them, and a trigger in the migration refuses every change to it. */
export const audit = pgTable(
  'audit',
  {
    id: serial(),
    action: text().$type<AuditAction>().notNull(),
    personId: text().notNull(),
    personName: json<string>().notNull(),
    sessionId: text(),
    repo: text(),
    detail: json<AuditEntry['detail']>().notNull(),
    createdAt: createdAt(),
  },
  (table) => [index().on(table.personId, table.id), index().on(table.sessionId, table.id)],
);
