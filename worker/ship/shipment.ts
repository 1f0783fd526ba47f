// What every way of shipping begins with: the work as one commit, in the outbound repo, with no branch moved yet.
import { z } from 'zod';
import { inlineCode, literal, plural, visible } from '../../protocol/markdown.ts';
import type { Turn } from '../engine.ts';
import type { Parts } from '../extension.ts';
import { rulesFor } from '../permissions/layers.ts';
import { ReadDenies } from '../sandbox/secret-files.ts';
import { State } from '../state.ts';
import { Clone, type Draft } from './clone.ts';
import { Outbound } from './outbound.ts';
import { named, trouble } from './trouble.ts';
import { branchName, commitMessage, Words, writeWords } from './words.ts';

const MAX_FILES_ON_CARD = 200;

/** By session, since a fork inherits the log and must not inherit the branch. */
const PUSHED = new State('pushed', z.object({ branch: z.string(), to: z.array(z.string()) }));
/** By call, so that what runs after a tap is what the card showed. */
const WRITTEN = new State('ship-words', Words);

export interface Request {
  parts: Parts;
  turn: Turn;
  callId: string;
  given: Words | undefined;
  /** Whether the given words replace those of an open pull request. */
  reword: boolean;
}

/** What a card shows, and what a tap then does. */
export interface Plan {
  question: string;
  facts: string[];
  files: string[];
  subject: string;
  /** The git commands that it amounts to, for deny and ask rules. */
  commands: string[];
  run(): Promise<string>;
}

export const hasPushedTo = (turn: Turn, label: string) => PUSHED.get(turn, turn.sessionId)?.to.includes(label);

export class Shipment {
  readonly request: Request;
  readonly clone: Clone;
  readonly outbound: Outbound;
  readonly denies: ReadDenies;
  readonly draft: Draft;
  #commit: string;

  private constructor(request: Request, clone: Clone, outbound: Outbound, denies: ReadDenies, draft: Draft) {
    this.request = request;
    this.clone = clone;
    this.outbound = outbound;
    this.denies = denies;
    this.draft = draft;
    this.#commit = draft.head;
  }

  static async gather(request: Request): Promise<Shipment> {
    const { parts, turn } = request;
    const { workspace } = turn;
    const clone = new Clone(turn);
    const denies = new ReadDenies((await rulesFor(turn)).deny.map(({ text }) => text));
    const draft = await clone.draft(denies);
    if (!/^[0-9a-f]*$/.test(draft.head + draft.merging + draft.tree))
      throw trouble('Git gave an answer that I cannot read.');
    if (workspace.inPlace && (await clone.branch()) === (await workspace.baseBranch()))
      throw trouble('This is your own checkout, on its base branch. Start a branch first: `/run git switch -c NAME`.');
    return new Shipment(request, clone, await Outbound.create(parts, turn), denies, draft);
  }

  /** The last commit, counting the one that `settleWords` has made. Empty if there is none at all. */
  get commit(): string {
    return this.#commit;
  }

  async branch(): Promise<string> {
    const { turn } = this.request;
    return PUSHED.get(turn, turn.sessionId)?.branch ?? branchName(await turn.gateway('readTitle', {}), turn.sessionId);
  }

  /** Stored before the push, so that a retry after a crash goes to the same branch. */
  async keepBranch(branch: string, label: string): Promise<void> {
    const { turn } = this.request;
    if (hasPushedTo(turn, label)) return;
    PUSHED.set(turn, { branch, to: [...(PUSHED.get(turn, turn.sessionId)?.to ?? []), label] }, turn.sessionId);
    await turn.commit();
  }

  /** Brings the work to the outbound repo, and lists what it changes since `base`. */
  async load(base: string | undefined, known: string[] = []): Promise<string[]> {
    const { clone, draft, outbound } = this;
    if (draft.changed) this.#commit = await clone.commitOf(draft, 'Draft');
    if (!this.#commit) return [];
    await this.#import(known);
    return outbound.filesOf(this.#commit, base);
  }

  /** Takes the given words, or has a model write some, and remakes the commit with them. */
  async settleWords(files: string[], known: string[] = []): Promise<Words> {
    const { parts, turn, callId, given } = this.request;
    const kept = given ?? WRITTEN.get(turn, callId);
    const words = kept ?? (await writeWords(parts.models, turn, files));
    if (!kept) WRITTEN.set(turn, words, callId);
    if (this.draft.changed) {
      this.#commit = await this.clone.commitOf(this.draft, commitMessage(words));
      await this.#import(known);
    }
    return words;
  }

  async #import(known: string[]): Promise<void> {
    const start = await this.request.turn.workspace.baseCommit();
    await this.outbound.take(this.clone, this.#commit, start ? [start, ...known] : known);
  }

  /** Moves the session's branch to the new commit, if there is one, and returns what is worth saying of that. */
  async save(): Promise<string[]> {
    const { changed, leftOut } = this.draft;
    if (changed) await this.clone.adopt(this.draft, this.#commit);
    return leftOut.length > 0 ? [`I left out ${named(leftOut)}, which may hold secrets.`] : [];
  }

  nothingTo(verb: string) {
    const { leftOut } = this.draft;
    return trouble(
      `There is nothing to ${verb}${leftOut.length > 0 ? ` but ${named(leftOut)}, which may hold secrets` : ''}.`,
    );
  }
}

export function detailOf({ facts, files }: Plan): string {
  const shown = files.slice(0, MAX_FILES_ON_CARD).map((line) => visible(line).replaceAll('\n', '\\n'));
  const rest = files.length - shown.length;
  const list = files.length > 0 ? ['', `${plural(files.length, 'file')}:`, ...shown] : [];
  return [...facts, ...list, ...(rest > 0 ? [`and ${rest} more`] : [])].join('\n');
}

export const factsOf = (words: Words | undefined) =>
  words ? [`Title: ${words.title}`, ...(words.description ? ['', words.description] : [])] : [];

export async function planCommit(shipment: Shipment): Promise<Plan> {
  const { draft } = shipment;
  if (!draft.changed) throw shipment.nothingTo('commit');
  const files = await shipment.load(draft.head || undefined);
  const words = await shipment.settleWords(files);
  return {
    question: 'Commit these changes?',
    facts: factsOf(words),
    files,
    subject: 'a commit',
    commands: ['git commit'],
    run: async () =>
      [
        `Committed ${plural(files.length, 'file')} as ${inlineCode(shipment.commit.slice(0, 7))}: ${literal(words.title)}`,
        ...(await shipment.save()),
      ].join('\n\n'),
  };
}
