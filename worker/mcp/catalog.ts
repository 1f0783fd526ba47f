// What a server offers, in the form that a model is shown.
import { z } from 'zod';
import { MINUTE_MS } from '../../base/clock.ts';
import { cutLine } from '../tools/tool.ts';
import type { Connection } from './connection.ts';
import { digestOf } from './names.ts';
import { acceptableSchema } from './schema.ts';

const MAX_PAGES = 100;
const MAX_ITEMS = 1000;
/** A catalog is one event in the log. */
const MAX_CHARS = 1_000_000;
const PROSE_CHARS = 2000;

const Name = z.string().min(1).max(256);
export const Prose = z
  .string()
  .catch('')
  .transform((text) => cutLine(text, PROSE_CHARS));

/** Annotations are left out: a server's word that a tool only reads decides nothing. */
const ListedTool = z
  .object({ name: Name, description: Prose, inputSchema: z.unknown().optional() })
  .transform(({ name, description, inputSchema }) => ({ name, description, ...acceptableSchema(inputSchema) }));
export type ListedTool = z.infer<typeof ListedTool>;

const ListedPrompt = z.object({
  name: Name,
  arguments: z.array(z.object({ name: Name, required: z.boolean().catch(false) })).catch([]),
});
export type ListedPrompt = z.infer<typeof ListedPrompt>;

export interface Catalog {
  /** Empty until the server has answered. */
  digest: string;
  tools: ListedTool[];
  prompts: ListedPrompt[];
  hasResources: boolean;
  instructions: string;
}

export const NO_CATALOG: Catalog = { digest: '', tools: [], prompts: [], hasResources: false, instructions: '' };

export type Send = (method: string, params: Record<string, unknown>) => Promise<unknown>;

const Page = z.looseObject({ nextCursor: z.string().nullish() });

/** Every page of a list. An item that makes no sense is passed over, so that it does not cost the others. */
export async function listAll<Item>(send: Send, method: string, key: string, item: z.ZodType<Item>): Promise<Item[]> {
  const items: Item[] = [];
  const cursors = new Set<string>();
  for (let params = {}; ; ) {
    const { nextCursor: cursor, [key]: found } = Page.parse(await send(method, params));
    const given = Array.isArray(found) ? found : [];
    if (items.length + given.length > MAX_ITEMS || cursors.size >= MAX_PAGES)
      throw new Error(`Its list of ${key} is over ${MAX_ITEMS} items or ${MAX_PAGES} pages`);
    items.push(...given.flatMap((each) => item.safeParse(each).data ?? []));
    if (!cursor || cursors.has(cursor)) return items;
    cursors.add(cursor);
    params = { cursor };
  }
}

/** The order in which a server happens to list things must not open a new epoch. */
const inOrder = <Item extends { name: string }>(items: Item[]) =>
  [...new Map(items.map((item) => [item.name, item])).values()].sort((a, b) => (a.name < b.name ? -1 : 1));

export async function fetchCatalog(connection: Connection): Promise<Catalog> {
  const send: Send = (method, params) => connection.request(method, params, { timeoutMs: MINUTE_MS });
  const { capabilities } = connection;
  const [tools, prompts] = await Promise.all([
    capabilities.tools ? listAll(send, 'tools/list', 'tools', ListedTool) : [],
    // Some servers announce prompts and then refuse to list them.
    capabilities.prompts ? listAll(send, 'prompts/list', 'prompts', ListedPrompt).catch(() => []) : [],
  ]);
  const offered = {
    tools: inOrder(tools),
    prompts: inOrder(prompts),
    hasResources: Boolean(capabilities.resources),
    instructions: Prose.parse(connection.instructions),
  };
  const json = JSON.stringify(offered, (_, value) => (typeof value === 'string' ? value.toWellFormed() : value));
  if (json.length > MAX_CHARS) throw new Error('Its tools take over 1 MB to describe');
  // Through JSON, as it will come back from the log.
  return { digest: digestOf(json), ...JSON.parse(json) };
}
