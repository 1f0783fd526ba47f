// Answers /plugin add and update: finds the commit to pin, and says what it holds.
import { unlessAborted } from '../../base/clock.ts';
import { messageOf, UserError } from '../../base/log.ts';
import type { Report } from '../../protocol/frames.ts';
import { codeBlock, inlineCode, shorten, someOf } from '../../protocol/markdown.ts';
import { PluginRequest } from '../../protocol/plugins.ts';
import type { Visit } from '../engine.ts';
import { type Extension, noticeReport } from '../extension.ts';
import { hooksIn } from '../hooks/find.ts';
import { serverNamesIn } from '../mcp/definitions.ts';
import { skillsIn } from '../skills/catalog.ts';
import { pluginMirror, sourceAt } from '../sources/plugin.ts';
import type { Source } from '../sources/source.ts';
import { agentsIn } from '../subagents/definitions.ts';

const NAMES_SHOWN = 20;
const PROBLEMS_SHOWN = 5;

export const plugins = (): Extension => ({ errands: { plugin: pin } });

async function pin(visit: Visit, argument: string): Promise<Report> {
  const { name, source, ref, commit: pinned } = PluginRequest.parse(JSON.parse(argument));
  const mirror = pluginMirror(visit, source);
  const head = await unlessAborted(mirror.refresh(), visit.signal).catch((error) => {
    throw new UserError(
      `I cannot fetch ${inlineCode(source)}. Check the address and the worker’s git credentials.\n\n${codeBlock(shorten(messageOf(error), 500))}`,
    );
  });
  const commit = ref ? await mirror.commitOf(ref) : head;
  if (!commit)
    throw new UserError(
      `${inlineCode(source)} has no ${ref ? `branch, tag or commit ${inlineCode(ref)}` : 'commits'}.`,
    );

  const short = (id: string) => inlineCode(id.slice(0, 8));
  const say = (...parts: string[]): Report => ({ ...noticeReport(parts.join('\n\n')), value: commit });
  if (commit === pinned) return say(`${inlineCode(name)} is up to date, at ${short(commit)}.`);

  const { lines, warnings } = await contentsOf(sourceAt(mirror, name, commit));
  if (lines.length === 0) {
    const empty = `I found nothing to use in ${inlineCode(name)} at ${short(commit)}, so I changed nothing. A plugin has \`skills/\`, \`agents/\`, \`hooks/hooks.json\` or \`.mcp.json\` at its top.`;
    throw new UserError([empty, ...warnings].join('\n\n'));
  }
  const change = pinned
    ? `Updated ${inlineCode(name)} from ${short(pinned)} to`
    : `Added ${inlineCode(name)}, pinned to`;
  return say(
    `${change} ${short(commit)}. It counts in every session, from the next turn.`,
    lines.join('\n'),
    ...warnings,
  );
}

async function contentsOf(source: Source): Promise<{ lines: string[]; warnings: string[] }> {
  const [skills, agents, { hooks, problems }, servers] = await Promise.all([
    skillsIn(source),
    agentsIn(source),
    hooksIn(source),
    serverNamesIn(source),
  ]);
  const held = {
    Skills: skills.flatMap(({ value }) => value?.name ?? []),
    Agents: agents.flatMap(({ value }) => value?.name ?? []),
    Hooks: [...new Set(hooks.map(({ event }) => event))],
    'MCP servers': servers.value ?? [],
  };
  const lines = Object.entries(held).flatMap(([kind, names]) =>
    names.length > 0 ? `- ${kind}: ${someOf(names, NAMES_SHOWN, (name) => inlineCode(shorten(name, 60)))}` : [],
  );
  const all = [...[...skills, ...agents, servers].flatMap((reading) => reading.problem ?? []), ...problems];
  return { lines, warnings: all.slice(0, PROBLEMS_SHOWN).map((problem) => `⚠️ ${problem}`) };
}
