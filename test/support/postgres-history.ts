// Fills a migrated PostgreSQL database with finished sessions, generated in SQL.
import postgres from 'postgres';
import { Database } from '../../db/database.ts';
import { silentLog } from './database.ts';

const person = `'{"id":"telegram:' || (100000 + n % 400) || '","name":"User' || n % 400 || '"}'`;
const sessionId = `'ses_' || substr(md5(n::text), 1, 16)`;
const conversationId = `(array['telegram', 'slack', 'api'])[1 + n % 3] || ':old' || n`;
/** `fix` and `test` are in every request, `topic0` to `topic999` in one session of a thousand, and `only<n>` in one. */
const request = `'fix the test of topic' || n % 1000 || ' in part' || turn || ' only' || n`;
const reply = `'done with topic' || n % 1000 || ' and checked step' || turn`;
const callId = (step: number) => `'call_' || turn || 'x${step}'`;
const SPEND =
  '"model":"anthropic/any","usage":{"inputTokens":900,"outputTokens":80,"cacheReadTokens":0,"cacheWriteTokens":0},"costUsd":0.004,"durationMs":900';

const toolUse = (step: number) => [
  `'{"type":"assistant","blocks":[{"type":"call","id":"' || ${callId(step)} || '","providerId":"toolu_1","name":"bash","input":{"command":"npm test"}}],${SPEND}}'`,
  `'{"type":"tool_started","callId":"' || ${callId(step)} || '","tool":"bash","subject":"npm test","allowedBy":"mode"}'`,
  `'{"type":"tool_result","callId":"' || ${callId(step)} || '","outcome":"ok","text":"${'a test passed '.repeat(10)}","durationMs":40}'`,
];
const TURN = [
  `'{"type":"user","inputId":' || turn || ',"sender":' || ${person} || ',"text":"' || ${request} || '"}'`,
  ...toolUse(1),
  ...toolUse(2),
  `'{"type":"traced","text":"A retry"}'`,
  `'{"type":"assistant","blocks":[{"type":"text","text":"' || ${reply} || '"}],${SPEND}}'`,
  `'{"type":"turn_ended","outcome":"done"}'`,
];

/**
 * Each turn has ten events. Sessions are spread over six days, so that nothing of theirs has been pruned yet.
 * All but the newest hundredth have had their workspaces shelved.
 */
export async function seedHistory(url: string, { sessions = 100_000, turns = 5 } = {}) {
  await (await Database.open({ url, folder: '', log: silentLog })).close();
  const sql = postgres(url, { max: 1, onnotice: () => {} });
  const at = `now() - interval '6 days' * (1 - n::float8 / ${sessions})`;
  const eachSession = `(select generate_series(1, ${sessions}) n) s`;
  const eachTurn = `(select n, generate_series(1, ${turns}) turn from ${eachSession}) t`;
  const lastSeq = turns * TURN.length;
  const types = TURN.map((body) => `'${body.match(/"type":"(\w+)"/)[1]}'`);
  const indexes = await sql`select indexname, indexdef from pg_indexes
    where schemaname = 'public' and indexname not in (select conname from pg_constraint)`;

  const statements = [
    // Foreign keys go unchecked and indexes are built last, which is several times faster.
    "set session_replication_role = replica; set maintenance_work_mem = '512MB'",
    ...indexes.map(({ indexname }) => `drop index "${indexname}"`),
    `insert into workers (id, name, token_hash) values ('wrk_old', 'old', 'none')`,
    `insert into sessions (id, conversation_id, owner_id, place_id, title, repo, mode, allow_rules, worker_id, cost_usd,
        last_seq, indexed_seq, shelved_seq, turn, status, principal, attempt, status_at, created_at)
      select ${sessionId}, ${conversationId}, 'telegram:' || (100000 + n % 400), 'telegram:' || (100000 + n % 400),
        'fix the test of topic' || n % 1000, 'repo' || n % 20, 'acceptEdits', '[]', 'wrk_old', ${turns * 0.012},
        ${lastSeq}, ${lastSeq}, case when n > ${sessions * 0.99} then 0 else ${lastSeq} end, ${turns},
        case when n % 50 = 0 then 'failed' else 'done' end, ${person}, 1, ${at}, ${at}
      from ${eachSession}`,
    `insert into conversations (id, session_id, created_at) select ${conversationId}, ${sessionId}, ${at} from ${eachSession}`,
    `insert into events (session_id, seq, turn, attempt, type, body, created_at)
      select id, (turn - 1) * ${TURN.length} + step, turn, 1, type, body, at
      from (select ${sessionId} id, ${at} as at, turn, generate_series(1, ${TURN.length}) step,
        unnest(array[${types}]) type, unnest(array[${TURN}]) body from ${eachTurn}) e`,
    `insert into inbox (key, conversation_id, session_id, sender, input, state, created_at)
      select 'old:' || n || ':' || turn, ${conversationId}, ${sessionId}, ${person}, '{"text":"' || ${request} || '"}',
        'consumed', ${at} from ${eachTurn}`,
    `insert into outbox (conversation_id, message, state, parts_sent, created_at)
      select ${conversationId}, '{"kind":"answer","markdown":"' || ${reply} || '"}',
        case when n % 3 = 2 then 'posted' else 'sent' end, 1, ${at} from ${eachTurn}`,
    `insert into passages (session_id, seq, words)
      select ${sessionId}, (turn - 1) * ${TURN.length} + unnest(array[1, ${TURN.length - 1}]),
        unnest(array[${request}, ${reply}])::tsvector from ${eachTurn}`,
    `insert into audit (action, person_id, person_name, session_id, repo, detail, created_at)
      select unnest(array['asked', 'ran', 'ran']), 'telegram:' || (100000 + n % 400), '"User' || n % 400 || '"',
        ${sessionId}, 'repo' || n % 20, '{"text":"' || ${request} || '"}', ${at} from ${eachTurn}`,
    ...indexes.map(({ indexdef }) => indexdef),
    'vacuum analyze',
    'checkpoint',
  ];
  try {
    for (const statement of statements) await sql.unsafe(statement);
  } finally {
    await sql.end();
  }
}
