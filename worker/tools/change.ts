// A change to one file, for every tool that makes one. None overwrites what the agent has not seen.
import { hash } from 'node:crypto';
import { createTwoFilesPatch, FILE_HEADERS_ONLY } from 'diff';
import { z } from 'zod';
import { MASK } from '../../base/redact.ts';
import type { Turn } from '../engine.ts';
import { mayRead } from '../permissions/reads.ts';
import { State } from '../state.ts';
import { locateToChange, type Place, readBytes, replaceFile } from './files.ts';
import { type Prepared, ToolError } from './tool.ts';

/** By path: the file when the agent last dealt with it, and whether it read or wrote it, or only matched a part. */
const SEEN = new State('seen', z.object({ digest: z.string(), known: z.boolean() }));

const masksIn = (content: Buffer) => content.toString('latin1').split(MASK).length - 1;

const digestOf = (content: Buffer) => hash('sha256', content).slice(0, 16);

export function noteSeen(turn: Turn, { path }: Place, content: Buffer, known = true): void {
  const seen = SEEN.get(turn, path);
  const digest = digestOf(content);
  if (seen?.digest !== digest || seen.known !== known) SEEN.set(turn, { digest, known }, path);
}

const changedSince = ({ path }: Place) =>
  new ToolError(`${path} has changed since you last saw it, so it was left alone. Read it again first.`);

interface Change {
  content: Buffer;
  /** For the model. */
  result: string;
  /** It keeps nothing of the old file. */
  replaces?: boolean;
}

export async function prepareChange(
  turn: Turn,
  given: string,
  propose: (place: Place, before: Buffer | undefined) => Change,
): Promise<Prepared> {
  const place = await locateToChange(turn, given);
  const { path } = place;
  const before = await readBytes(place);
  // A miss or a diff would quote it.
  if (before && !(await mayRead(turn))(path)) throw new ToolError(`${path} may not be read, so it cannot be changed.`);
  const seen = SEEN.get(turn, path);
  if (before && seen && seen.digest !== digestOf(before)) throw changedSince(place);

  const { content, result, replaces } = propose(place, before);
  const known = !before?.length || seen?.known === true;
  if (replaces && !known) throw new ToolError(`${path} exists, and you have not read it. Read it first, or use edit.`);
  if (replaces && before && masksIn(content) > masksIn(before))
    throw new ToolError(`That would put ${MASK} in place of a secret in ${path}. Use edit on the other lines.`);
  // So that a change while a card waits is noticed also in a file that was never read.
  if (before && !seen) noteSeen(turn, place, before, known);

  async function run() {
    const now = await readBytes(place);
    if (now && !before?.equals(now)) throw changedSince(place);
    await replaceFile(place, content);
    noteSeen(turn, place, content, known);
    return result;
  }
  return {
    access: { kind: 'edit', path, diff: () => diffOf(path, before?.toString(), content.toString()) },
    activity: `${before ? 'Editing' : 'Writing'} ${path}`,
    run,
  };
}

export function diffOf(path: string, before: string | undefined, after: string): string {
  // Carriage returns are shown only where they come or go, or they would clutter every line of the card.
  const stripTrailingCr = before?.includes('\r\n') && after.includes('\r\n');
  const options = { context: 2, timeout: 1000, headerOptions: FILE_HEADERS_ONLY, stripTrailingCr };
  const oldName = before === undefined ? '/dev/null' : path;
  const patch = createTwoFilesPatch(oldName, path, before ?? '', after, '', '', options);
  return patch ?? `The whole of ${path} becomes:\n${after}`;
}
