// What to ask a worker, with the errand `plugin`, in order to add or update one. Its report pins the commit.
import { UserError } from '../../base/log.ts';
import { inlineCode } from '../../protocol/markdown.ts';
import { type Plugin, PluginRequest } from '../../protocol/plugins.ts';
import type { Work } from '../sessions/work.ts';
import { PLUGINS } from './kinds.ts';

const MAX_PLUGINS = 20;

export async function requestToAdd(work: Work, address: string, ref?: string): Promise<PluginRequest> {
  const installed = await PLUGINS.all(work);
  const source = address.replace(/^https?(?=:)/i, (scheme) => scheme.toLowerCase()).replace(/(?<=.)\/$/, '');
  const name = source
    .replace(/\/?\.git$/, '')
    .replace(/^.*[/:]/, '')
    .replace(/[^\w.-]+/g, '-');
  if (installed.has(name))
    throw new UserError(
      `There is a plugin named ${inlineCode(name)} already. Use ${inlineCode(`/plugin update ${name}`)}, or remove it first.`,
    );
  if (installed.size >= MAX_PLUGINS) throw new UserError(`I take ${MAX_PLUGINS} plugins. Remove one first.`);
  return checked({ name, source, ref });
}

export const requestToUpdate = (plugin: Plugin, ref = plugin.ref) => checked({ ...plugin, ref });

function checked(request: PluginRequest): PluginRequest {
  const issues = PluginRequest.safeParse(request).error?.issues ?? [];
  const issue = issues.find(({ path }) => path[0] === 'source') ?? issues[0];
  if (issue) throw new UserError(issue.message);
  return request;
}
