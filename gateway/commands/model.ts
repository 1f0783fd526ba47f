import { inlineCode } from '../../protocol/markdown.ts';
import { TypedModelName, vendorOf } from '../../protocol/profiles.ts';
import { workersInService } from '../link/presence.ts';
import { choiceOf, profileOf } from '../sessions/briefing.ts';
import { canServe } from '../sessions/explain-wait.ts';
import { knownRepos } from '../sessions/repos.ts';
import { PROFILES, REPO_MODELS } from '../settings/kinds.ts';
import type { Command } from './command.ts';
import { choicesOf, typedOneOf } from './offers.ts';
import { FROM_NEXT_STEP, mayChange } from './ownership.ts';
import { describeProfile } from './profile.ts';

export const model: Command = {
  name: 'model',
  summary: 'Choose the model',
  role: 'member',
  async run(invocation, typedLine) {
    const { work, session, role, reply } = invocation;
    const { row } = session;
    const [, argument = typedLine, typedRepo] = typedLine.match(/^(\S+)\s+for\s+(\S+)$/i) ?? [];
    if (typedRepo && role !== 'admin') return reply('Only an admin can choose a repo’s model.');
    const repo = typedRepo && typedOneOf(await knownRepos(work), typedRepo);
    if (typedRepo && !repo) return reply(`I have no repo named ${inlineCode(typedRepo)}. /repo lists them.`);
    const offersOf = (names: string[], current?: string) =>
      choicesOf('model', names, current).map((offer) =>
        repo ? { ...offer, command: `${offer.command} for ${repo}` } : offer,
      );
    const workers = (await workersInService(work.tx)).flatMap(({ id, info }) =>
      info && (repo ? info.repos.includes(repo) : canServe(row, id, info)) ? info : [],
    );
    const profiles = await PROFILES.all(work);
    const vendors = [...new Set(workers.flatMap((info) => info.vendors))];
    const names = [...new Set([...profiles.keys(), ...workers.flatMap((info) => [info.model, ...info.models])])];
    const inUse = async () => {
      const name = await choiceOf(session);
      const resolved = { model: workers[0]?.model, ...(await profileOf(session)) };
      if (profiles.has(name)) return { name, words: `${inlineCode(name)}: ${describeProfile(resolved)}` };
      return { name: resolved.model, words: describeProfile(resolved) };
    };

    // `opus` is enough, if only one name holds it.
    const matches = argument ? names.filter((name) => name.toLowerCase().includes(argument.toLowerCase())) : [];
    const typed = TypedModelName.safeParse(argument).data;
    const exact =
      typedOneOf([...names, 'default'], argument) ?? (typed && vendors.includes(vendorOf(typed)) ? typed : undefined);
    if (matches.length > 1 && !exact) return reply('Which one?', offersOf(matches));
    const chosen = exact ?? matches[0];
    if (!chosen) {
      const current = await inUse();
      const lead = argument ? `I cannot reach ${inlineCode(argument)}.` : `The model is ${current.words}.`;
      const others =
        vendors.length > 0
          ? ` Pick one, or type \`/model VENDOR/NAME\` for any model of ${vendors.map(inlineCode).join(', ')}.`
          : '';
      return reply(lead + others, offersOf(names, current.name));
    }
    if (repo) {
      await REPO_MODELS.set(work, repo, chosen === 'default' ? undefined : chosen);
      const words = chosen === 'default' ? 'the default model' : inlineCode(chosen);
      return reply(`Sessions in ${inlineCode(repo)} now use ${words}, unless they choose another.`);
    }
    if (!mayChange(invocation)) return;
    row.model = chosen === 'default' ? null : chosen;
    reply(`The model is now ${(await inUse()).words}.${row.status === 'running' ? FROM_NEXT_STEP : ''}`);
  },
};
