// /diff: all that the session has changed, committed or not.
import type { Redactor } from '../../base/redact.ts';
import { describeChanges } from '../../protocol/checkpoints.ts';
import { lastEvent } from '../../protocol/events.ts';
import { formatBytes } from '../../protocol/files.ts';
import type { Report } from '../../protocol/frames.ts';
import { LIMITS } from '../../protocol/limits.ts';
import { codeBlock, inlineCode, shorten } from '../../protocol/markdown.ts';
import { EMPTY_TREE, snapshot } from '../checkpoints/files.ts';
import { present } from '../checkpoints/head.ts';
import { firstCheckpoint, LATEST } from '../checkpoints/history.ts';
import type { Visit } from '../engine.ts';
import { noticeReport } from '../extension.ts';
import { upload } from '../files.ts';
import { SYNCED } from '../ship/sync.ts';
import { countLines, type FileCount, totalOf } from './counts.ts';
import { structureDiff } from './structured-diff.ts';

const MAX_LISTED = 20;
const INLINE_CHARS = 2500;
const STATUSES: Record<string, string> = { A: 'new', D: 'deleted' };
const NOTHING = noticeReport('Nothing has changed in this session.');

export async function reportDiff(redactor: Redactor, visit: Visit): Promise<Report> {
  const changes = await patchOf(visit);
  if (!changes) return NOTHING;
  const { files, text, truncated } = changes;

  const more = files.length > MAX_LISTED ? `\n- and ${files.length - MAX_LISTED} more` : '';
  const summary = `**${describeChanges(totalOf(files))}**\n${files.slice(0, MAX_LISTED).map(lineOf).join('\n')}${more}`;
  const answer = (markdown: string) => ({ kind: 'answer', markdown }) as const;

  const patch = redactor.text(text);
  if (truncated || Buffer.byteLength(patch) > LIMITS.fileBytes) {
    const advice = `The patch is over ${formatBytes(LIMITS.fileBytes)}, so I cannot send it. /get sends one file.`;
    return { messages: [answer(`${summary}\n\n${advice}`)] };
  }
  if (patch.length <= INLINE_CHARS) {
    const forReading = patch.replace(/^index \w+\.\.\w+.*\n|\r$/gm, '').trimEnd();
    return { messages: [answer(`${summary}\n\n${codeBlock(forReading, 'diff')}`)] };
  }
  const file = await upload(visit, { name: 'changes.diff', mediaType: 'text/plain' }, Buffer.from(patch));
  return { messages: [answer(summary), { ...answer(''), file }] };
}

/** For the API: a `Diff`, as a file of JSON. */
export async function reportStructuredDiff(redactor: Redactor, visit: Visit): Promise<Report> {
  const changes = await patchOf(visit);
  if (!changes) return NOTHING;
  const diff = structureDiff(changes.files, changes, (text) => redactor.text(text));
  const file = await upload(
    visit,
    { name: 'diff.json', mediaType: 'application/json' },
    Buffer.from(JSON.stringify(diff)),
  );
  return { messages: [{ kind: 'answer', markdown: '', file }] };
}

async function patchOf(visit: Visit) {
  const { workspace, signal } = visit;
  const base = lastEvent(visit.log, 'workspace_created') && (await baseOf(visit));
  if (!base) return undefined;
  const git = await workspace.git();
  const tree = await snapshot(visit);
  const files = await countLines(git, base, tree);
  if (files.length === 0) return undefined;
  const args = ['-c', 'core.quotePath=false', 'diff-tree', '-r', '-M', '--patch', base, tree];
  const { code, stdout, stderr, truncated } = await git.try(args, { signal, maxBytes: LIMITS.fileBytes });
  if (code !== 0) throw new Error(stderr.trim() || 'git diff-tree was cut short');
  return { files, text: stdout, truncated };
}

/** Leaves out what others did: a user's earlier edits in their own checkout, and whatever was merged in from the base. */
async function baseOf(visit: Visit): Promise<string | undefined> {
  const { workspace } = visit;
  if (workspace.inPlace) return firstCheckpoint(visit)?.tree;
  const git = await workspace.git();
  const base = await workspace.baseCommit();
  const head = LATEST.get(visit)?.head;
  if (!base || !head || head === base) return base ?? EMPTY_TREE;
  const tip = await workspace.mirror.commitOf(`refs/heads/${await workspace.baseBranch()}`);
  const theirs = await present(git, [base, tip, ...(SYNCED.get(visit) ?? [])]);
  return (await git.try(['merge-base', head, ...theirs])).stdout.trim() || base;
}

function lineOf({ path, status, renamedFrom, lines }: FileCount): string {
  const named = (name: string) => inlineCode(shorten(name, 200));
  const facts = [
    renamedFrom ? `was ${named(renamedFrom)}` : STATUSES[status],
    lines ? `+${lines.added} −${lines.removed}` : 'binary',
  ];
  return `- ${named(path)} ${facts.filter(Boolean).join(', ')}`;
}
