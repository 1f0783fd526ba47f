// How rules bear on a call of any kind.
import type { Rule } from '../../protocol/rules.ts';
import type { Access } from '../tools/tool.ts';
import { pathMatcher, ruleForFile } from './paths.ts';
import { type Cover, catches, coverOf } from './shell/cover.ts';
import { pathsReadBy } from './shell/mentions.ts';
import { readScript, type Script, type SimpleCommand } from './shell/script.ts';

const scripts = new WeakMap<Access, Script>();

export function scriptOf(access: Access & { kind: 'shell' }): Script {
  const script = scripts.get(access) ?? readScript(access.command);
  scripts.set(access, script);
  return script;
}

const hostOf = (url: string) => new URL(url).hostname.replace(/\.$/, '');

/** For all but the shell, whose calls are made of many commands. */
function matches(rule: Rule, access: Access, restricts: boolean): boolean {
  const { tool, subject } = rule;
  if (access.kind === 'read')
    return tool === 'Read' && (access.path === undefined ? !subject : pathMatcher(rule, { restricts })(access.path));
  // An edit shows what it replaces, so what may not be read may not be edited.
  if (access.kind === 'edit')
    return (tool === 'Edit' || (tool === 'Read' && restricts)) && pathMatcher(rule, { restricts })(access.path);
  if (access.kind === 'mcp')
    return tool === 'mcp' && (subject === access.server || subject === `${access.server}__${access.tool}`);
  if (access.kind !== 'fetch') return false;
  if (access.query !== undefined) return tool === 'WebSearch';
  const host = hostOf(access.url);
  const domain = subject?.replace(/^domain:/i, '').toLowerCase();
  const named = tool === 'WebFetch' || (tool === 'Network' && restricts);
  return (
    named && (domain === undefined || domain === host || (domain.startsWith('*.') && host.endsWith(domain.slice(1))))
  );
}

/** How a deny or ask rule bears on the call. */
export function restriction(rule: Rule, access: Access): 'surely' | 'perhaps' | undefined {
  if (access.kind === 'ship') return restriction(rule, { kind: 'shell', command: access.commands });
  if (access.kind !== 'shell') return matches(rule, access, true) ? 'surely' : undefined;
  const script = scriptOf(access);
  if (rule.tool === 'Bash') return catches(rule, access.command, script);
  if (rule.tool !== 'Read' && rule.tool !== 'Edit') return undefined;
  const paths = rule.tool === 'Read' ? pathsReadBy(script) : script.writes.map(({ text }) => text.replace(/^\.\//, ''));
  const covers = pathMatcher(rule, { restricts: true });
  return paths.some((path) => covers(path)) ? 'surely' : undefined;
}

/** Whether allow rules cover the call. `isFree` says which shell commands need no rule. */
export function cover(access: Access, allow: Rule[], isFree: (command: SimpleCommand) => boolean = () => false): Cover {
  const forBash = allow.filter(({ tool }) => tool === 'Bash');
  if (access.kind === 'shell') return coverOf(access.command, scriptOf(access), forBash, isFree);
  const rule = allow.find((each) => matches(each, access, false));
  return rule ? { by: [rule], offer: [] } : { offer: offerFor(access) };
}

function offerFor(access: Access): string[] {
  if (access.kind === 'edit') return [ruleForFile(access.path)];
  if (access.kind === 'mcp') return [`mcp__${access.server}__${access.tool}`];
  if (access.kind !== 'fetch') return [];
  return [access.query === undefined ? `WebFetch(domain:${hostOf(access.url)})` : 'WebSearch'];
}
