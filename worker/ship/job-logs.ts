// A webhook names a failed CI job and says no more. Its log takes the forge's token, which only a worker has.
import { stripVTControlCharacters } from 'node:util';
import { deadline, SECOND_MS } from '../../base/clock.ts';
import { messageOf } from '../../base/log.ts';
import { dropFirstWord, type Redactor } from '../../base/redact.ts';
import { inlineCode, shorten } from '../../protocol/markdown.ts';
import { withQuote } from '../agent/inputs.ts';
import type { Turn } from '../engine.ts';
import type { Expansion, Parts } from '../extension.ts';
import { destinationOf } from './destination.ts';
import { connect, type Project, tokenSetting } from './forge.ts';

const MAX_JOBS = 3;
const FETCH_MS = 30 * SECOND_MS;
const KEPT_BYTES = 1024 * 1024;
const EXCERPT_CHARS = 8000;

/** What follows a project's address in a link to one of its jobs, on GitHub and on GitLab. */
const JOB = /\/(?:actions\/runs\/\d+\/jobs?|-\/jobs)\/(\d+)/;
const TIMESTAMP = /^\d{4}-\d\d-\d\dT[\d:.]+Z (?:[\da-f]{2}[OE][ +])?/gm;
const GITLAB_SECTION = /section_(?:start|end):\d+:[\w.-]+(?:\[[\w=,]*\])?\r/g;
/** After its last error, GitHub Actions only cleans up. */
const GITHUB_ERROR = '##[error]';
const PERMISSION = { github: 'Actions', gitlab: 'jobs' };

/** Adds the logs of this repo's jobs that the quoted text links to. */
export async function withJobLogs(parts: Parts, turn: Turn, quoted: string, soFar: Expansion): Promise<Expansion> {
  if (!JOB.test(quoted) || turn.policy.role === 'viewer') return soFar;
  const { project } = await destinationOf(parts, turn);
  const jobs = project?.token ? jobsIn(quoted, project) : [];
  if (!project || jobs.length === 0) return soFar;

  turn.live.doing('Reading the job’s log');
  const forge = await connect(project, deadline(FETCH_MS, turn.signal));
  const read = async (id: string) =>
    `The end of the log of job ${id}:\n${excerptOf(await tailOf(await forge.jobLog(id)), parts.redactor)}`;
  const results = await Promise.allSettled(jobs.map(read));
  turn.signal.throwIfAborted();
  turn.live.doing('');

  const failed = results.find((result) => result.status === 'rejected');
  if (failed) {
    const cause = inlineCode(shorten(parts.redactor.text(messageOf(failed.reason)), 200));
    const advice = `Check that the worker’s ${tokenSetting(project.kind)} may read ${PERMISSION[project.kind]}.`;
    turn.record({ type: 'notice', user: `I am going on without a job’s log: ${cause}. ${advice}` });
  }
  const logs = results.flatMap((result) => (result.status === 'fulfilled' ? result.value : []));
  return { ...soFar, text: withQuote(soFar.text ?? '', logs.join('\n\n')) };
}

function jobsIn(text: string, { site, path }: Project): string[] {
  const [, ...afterAddress] = text.toLowerCase().split(`${site}/${path}`.toLowerCase());
  const ids = afterAddress.flatMap((rest) => rest.match(`^${JOB.source}`)?.[1] ?? []);
  return [...new Set(ids)].slice(0, MAX_JOBS);
}

async function tailOf(body: AsyncIterable<Uint8Array>): Promise<string> {
  const chunks: Uint8Array[] = [];
  let bytes = 0;
  for await (const chunk of body) {
    chunks.push(chunk);
    bytes += chunk.length;
    while (bytes - (chunks[0]?.length ?? 0) >= KEPT_BYTES) bytes -= chunks.shift()?.length ?? 0;
  }
  const text = new TextDecoder().decode(Buffer.concat(chunks));
  // The cut may have halved a secret.
  return bytes >= KEPT_BYTES ? dropFirstWord(text) : text;
}

function excerptOf(log: string, redactor: Redactor): string {
  const plain = redactor.text(stripVTControlCharacters(log).replace(TIMESTAMP, '').replace(GITLAB_SECTION, ''));
  const lastError = plain.lastIndexOf(GITHUB_ERROR);
  const end = lastError < 0 ? plain.length : `${plain}\n`.indexOf('\n', lastError);
  return plain.slice(0, end).slice(-EXCERPT_CHARS).trim().toWellFormed();
}
