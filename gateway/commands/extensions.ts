// Commands for what extends the agent: skills, plugins, and whether a repo's own settings count.
import { straighten } from '../../protocol/command-line.ts';
import { inlineCode } from '../../protocol/markdown.ts';
import { Plugin, PluginRequest } from '../../protocol/plugins.ts';
import { sendErrand } from '../link/errands.ts';
import { knownRepos, reposFor } from '../sessions/repos.ts';
import { PLUGINS, TRUSTED } from '../settings/kinds.ts';
import { requestToAdd, requestToUpdate } from '../settings/plugins.ts';
import type { Command, Invocation } from './command.ts';
import { keepFindings } from './findings.ts';
import { typedOneOf } from './offers.ts';
import { replyingToRefusals } from './refusals.ts';

const HOW_TO_ADD = 'Add one with `/plugin add URL`, and a branch, tag or commit after it if you like.';

const skills: Command = {
  name: 'skills',
  summary: 'List the skills that I have here',
  bare: true,
  run: (invocation) => sendErrand(invocation, 'skills'),
  onReport: keepFindings,
};

const plugin: Command = {
  name: 'plugin',
  summary: 'Add, list, update or remove plugins',
  role: 'admin',
  run: replyingToRefusals(async (invocation, argument) => {
    const { work, reply } = invocation;
    const pin = (request: PluginRequest) => sendErrand(invocation, 'plugin', JSON.stringify(request));
    const [word = '', target = '', ref] = straighten(argument)
      .split(/\s+/)
      .map((each) => each.replace(/^["'`<]{1,3}|["'`>]{1,3}$/g, ''));
    const verb = word.toLowerCase();
    const installed = await PLUGINS.all(work);
    if (verb === 'add' && target) return pin(await requestToAdd(work, target, ref));
    if (verb !== 'update' && verb !== 'remove') return list(invocation, installed);

    const chosen = installed.get(typedOneOf([...installed.keys()], target) ?? '');
    if (!chosen) return list(invocation, installed, target && `I have no plugin named ${inlineCode(target)}.`);
    if (verb === 'update') return pin(requestToUpdate(chosen, ref));
    await PLUGINS.set(work, chosen.name, undefined);
    reply(`Removed ${inlineCode(chosen.name)}. Sessions lose it from their next turn.`);
  }),

  /** The worker gives the commit and nothing else. */
  async onReport(work, { frame }, commit) {
    const request = PluginRequest.parse(JSON.parse(frame.argument));
    const pinned = Plugin.safeParse({ ...request, commit }).data;
    // An update must not bring back a plugin that was removed meanwhile.
    if (pinned) await PLUGINS.update(work, pinned.name, (current) => (request.commit && !current ? undefined : pinned));
  },
};

function list({ reply }: Invocation, installed: ReadonlyMap<string, Plugin>, lead = ''): void {
  const lines = [...installed.values()].map(
    ({ name, source, ref, commit }) =>
      `- ${inlineCode(name)} at ${inlineCode(commit.slice(0, 8))}${ref ? ` (${inlineCode(ref)})` : ''}, from ${inlineCode(source)}`,
  );
  const offers = [...installed.keys()].flatMap((name) => [
    { label: `Update ${name}`, command: `/plugin update ${name}` },
    { label: `Remove ${name}`, command: `/plugin remove ${name}` },
  ]);
  reply([lead, lines.join('\n') || 'There are no plugins.', HOW_TO_ADD].filter(Boolean).join('\n\n'), offers);
}

const WHAT_TRUST_MEANS =
  'A trusted repo’s hooks, MCP servers and allow rules count, so whoever can push to its default branch can run programs on the worker.';

/** Without a repo's name it only explains, because a command in a message runs at one tap. */
const trustCommand = (name: string, summary: string, trusted: true | undefined): Command => ({
  name,
  summary,
  role: 'admin',
  anywhere: true,
  async run({ work, session, sender, reply }, argument) {
    const current = await TRUSTED.all(work);
    const chosen = typedOneOf([...(await knownRepos(work)), ...current.keys()], argument);
    if (chosen) {
      await TRUSTED.set(work, chosen, trusted);
      const undo = trusted ? ' /untrust takes that back.' : '';
      return reply(`${inlineCode(chosen)} is ${trusted ? 'now' : 'no longer'} trusted, from the next turn.${undo}`);
    }
    const repos = [...new Set([...(await reposFor(session, sender)), ...current.keys()])];
    const lines = repos.map((repo) => `- ${inlineCode(repo)} is ${current.has(repo) ? 'trusted' : 'not trusted'}`);
    const offers = repos.map((repo) =>
      current.has(repo)
        ? { label: `Stop trusting ${repo}`, command: `/untrust ${repo}` }
        : { label: `Trust ${repo}`, command: `/trust ${repo}` },
    );
    const miss = argument && `I have no repo named ${inlineCode(argument)}.`;
    reply([miss, WHAT_TRUST_MEANS, lines.join('\n')].filter(Boolean).join('\n\n'), offers);
  },
});

export const EXTENSION_COMMANDS: Command[] = [
  skills,
  plugin,
  trustCommand('trust', 'Let a repo’s own hooks, MCP servers and rules count', true),
  trustCommand('untrust', 'Stop trusting a repo', undefined),
];
