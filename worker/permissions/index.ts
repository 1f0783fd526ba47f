// The worker's half of /permissions: only it knows the repo's own rules, and whether it has a sandbox.
import type { Report } from '../../protocol/frames.ts';
import { codeBlock, inlineCode, literal } from '../../protocol/markdown.ts';
import type { Visit } from '../engine.ts';
import { type Extension, noticeReport } from '../extension.ts';
import { withoutAdvice } from './advice.ts';
import { refusalOf, verdictOn } from './judge.ts';
import { rulesFor } from './layers.ts';

export const permissions = (): Extension => ({
  errands: { permissions: (visit, command) => (command ? explain(visit, command) : listRepoRules(visit)) },
});

async function explain(visit: Visit, command: string): Promise<Report> {
  const access = { kind: 'shell', command } as const;
  const refusal = await refusalOf(visit, access);
  const verdict = refusal ? { refusal } : await verdictOn(visit, access, await rulesFor(visit));
  const lead = `${codeBlock(command, 'bash')}\n\nFor you, in ${visit.policy.mode} mode, this would`;
  if ('refusal' in verdict) {
    const why = withoutAdvice(verdict.refusal)
      .replace(/^Refused by/, 'It is caught by')
      .replace(/^Refused: (.)/, (_, first) => first.toUpperCase());
    return noticeReport(`${lead} be **refused**. ${literal(why)}`);
  }
  if ('allowedBy' in verdict) return noticeReport(`${lead} **run**, allowed by ${literal(verdict.allowedBy)}.`);

  const { notes, rules } = verdict.question;
  const lines = [
    `${lead} **ask**${verdict.checkable ? ', unless a second model finds it harmless' : ''}.`,
    ...notes.map((note) => literal(note.replace('I am asking because', 'That is because'))),
    ...(rules.length > 0 ? [`These would let it run: ${rules.map(inlineCode).join(', ')}.`] : []),
  ];
  return noticeReport(lines.join('\n'));
}

async function listRepoRules(visit: Visit): Promise<Report> {
  const all = await rulesFor(visit);
  const { adminRules, sessionRules } = visit.policy;
  const lines = (['deny', 'ask', 'allow'] as const).flatMap((list) =>
    all[list]
      .filter(({ text }) => !adminRules[list].includes(text) && !sessionRules.includes(text))
      .map(({ text }) => `- ${list} ${inlineCode(text)}`),
  );
  const parts = [
    ...(lines.length > 0 ? [`**From the repo’s settings file**\n${lines.join('\n')}`] : []),
    ...all.problems,
  ];
  return parts.length > 0 ? noticeReport(parts.join('\n\n')) : { messages: [] };
}
