// What worker and gateway both know of a session's stored checkpoint.
import { z } from 'zod';
import type { Changes } from './events.ts';
import { StoredFile } from './files.ts';
import { Id } from './ids.ts';
import { plural } from './markdown.ts';

export const ObjectId = z.string().regex(/^[0-9a-f]{40,64}$/);

export const Checkpoint = z.object({
  /** The files, committed or not. */
  tree: ObjectId,
  /** Null before the first commit, and in a user's own checkout, whose commits are left alone. */
  head: ObjectId.nullable(),
  /** The ref that is checked out, or `HEAD` for none. Missing for the session's own branch, which a fork renames. */
  ref: z.string().optional(),
});
export type Checkpoint = z.infer<typeof Checkpoint>;

/** A checkpoint in the blob store. Each git pack holds what the base commit and the packs before it lack. */
export const Bundle = z.object({
  at: Checkpoint,
  packs: z.array(StoredFile),
  /** The trees and commits that the packs make whole. */
  holds: z.array(ObjectId),
  /** Earlier packs, which go once this is in the log. */
  replaces: z.array(Id),
});
export type Bundle = z.infer<typeof Bundle>;

/** Keys of `state` events. */
export const BUNDLE_KEY = 'bundle';
export const CHECKOUT_KEY = 'checkout';
export const FORKED_FROM_KEY = 'forked from';
export const SHELVED_KEY = 'shelved';
export const MOVED_KEY = 'moved';

/** With `whole`, the old worker had just stored the files as they stood. */
export const Moved = z.object({ whole: z.boolean() });
export type Moved = z.infer<typeof Moved>;

/** The command, and the errand that stores a session's files so that it can leave a worker that is still there. */
export const MOVE = 'move';

/** The errand that removes an idle workspace. A new bundle must enter the log first, and the errand be sent again. */
export const SHELVE = 'shelve';
export const Shelved = z.union([Bundle, z.enum(['removed', 'kept'])]);
export type Shelved = z.infer<typeof Shelved>;

export const describeChanges = ({ files, added, removed }: Changes) =>
  `${plural(files, 'file')} changed (+${added} −${removed})`;
