// Sends the session's branch to the repo's remote or to the local repo, and opens its pull request.
import { isAbsolute } from 'node:path';
import { linkToPull, nameOfPull, requestNoun } from '../../protocol/forges.ts';
import { inlineCode, literal, plural } from '../../protocol/markdown.ts';
import { present } from '../checkpoints/head.ts';
import { type Destination, destinationOf, localRepo } from './destination.ts';
import { connect, FORGE_NAMES, tokenSetting } from './forge.ts';
import { factsOf, type Plan, type Shipment } from './shipment.ts';
import { named, trouble } from './trouble.ts';
import { pullBody, type Words } from './words.ts';

interface Route {
  to: Destination;
  branch: string;
  /** Missing if the destination is an empty repo. */
  base: string | undefined;
  /** The commits that the destination has already. */
  known: string[];
  files: string[];
}

/** Refuses whatever must not be sent. */
async function routeTo(shipment: Shipment, to: Destination, verb: string): Promise<Route> {
  const { outbound, request } = shipment;
  const branch = await shipment.branch();
  const began = await request.turn.workspace.baseBranch();
  const { defaultBranch, tips } = await outbound.fetch(to, [branch, began]);
  if (branch === defaultBranch || branch === began)
    throw trouble(`I never push to ${inlineCode(branch)}: it is the default, base or checked-out branch there.`);

  const base = [began, defaultBranch].find((name) => name && tips.has(name));
  const known = [...tips.values()];
  const files = await shipment.load(base && tips.get(base), known);
  const tip = tips.get(branch);
  if (!shipment.commit || (files.length === 0 && !tip)) throw shipment.nothingTo(verb);
  if (tip && !(await outbound.holds(shipment.commit, tip))) {
    const wasHere = (await present(await request.turn.workspace.git(), [tip])).length > 0;
    const [which, next] = wasHere
      ? [
          'were undone here',
          '/sync brings them back. If they should go, ask me to revert them after that, and push again.',
        ]
      : ['I do not have here', '/sync takes them in.'];
    throw trouble(
      `${inlineCode(branch)} at ${inlineCode(to.label)} has commits that ${which}, and I never force a push. ${next}`,
    );
  }
  const secrets = await outbound.secretsIn(shipment.commit, known, shipment.denies);
  if (secrets.length > 0)
    throw trouble(
      `I sent nothing: a commit holds ${named(secrets)}, which may hold secrets. It must come out of the branch’s history first.`,
    );
  return { to, branch, base, known, files };
}

/** `finish` follows the push, and says what was done. */
function planOf(
  shipment: Shipment,
  { to, branch, base, files }: Route,
  question: string,
  words: Words | undefined,
  finish: () => string | Promise<string>,
): Plan {
  return {
    question,
    facts: [`Branch: ${branch}`, `Target: ${base ? `${base} at ` : ''}${to.label}`, ...factsOf(words)],
    files,
    subject: `${branch} at ${to.label}`,
    commands: [...(shipment.draft.changed ? ['git commit'] : []), `git push origin ${branch}`],
    async run() {
      const remarks = await shipment.save();
      await shipment.keepBranch(branch, to.label);
      await shipment.outbound.push(to, shipment.commit, branch);
      return [await finish(), ...remarks].join('\n\n');
    },
  };
}

const wordsForCommit = (shipment: Shipment, { files, known }: Route) =>
  shipment.draft.changed ? shipment.settleWords(files, known) : undefined;

async function planPlainPush(shipment: Shipment, to: Destination, remark = ''): Promise<Plan> {
  const route = await routeTo(shipment, to, 'push');
  const done = `Pushed ${inlineCode(route.branch)} to ${inlineCode(to.label)}. ${remark}`.trim();
  return planOf(shipment, route, 'Push this branch?', await wordsForCommit(shipment, route), () => done);
}

export const planPush = async (shipment: Shipment) =>
  planPlainPush(shipment, await destinationOf(shipment.request.parts, shipment.request.turn));

export async function planApply(shipment: Shipment): Promise<Plan> {
  const { mirror, inPlace } = shipment.request.turn.workspace;
  const { source } = mirror.repo;
  if (inPlace) throw trouble('I work in your own checkout, so the changes are there already.');
  if (!isAbsolute(source)) throw trouble('This repo is a URL, so there is no local repo to put it in. Use /push.');
  const route = await routeTo(shipment, localRepo(source), 'apply');
  const done = `The branch is in ${inlineCode(source)}, whose files I left alone. To use it there: ${inlineCode(`git merge ${route.branch}`)}`;
  return planOf(
    shipment,
    route,
    'Put this branch in the local repo?',
    await wordsForCommit(shipment, route),
    () => done,
  );
}

export async function planPullRequest(shipment: Shipment): Promise<Plan> {
  const { parts, turn, given, reword } = shipment.request;
  const to = await destinationOf(parts, turn);
  const { project } = to;
  if (!project)
    return planPlainPush(shipment, to, 'I know no forge there, so open the pull request from that branch yourself.');
  const noun = requestNoun(project.kind);
  if (!project.token)
    return planPlainPush(shipment, to, `To open a ${noun} too, I need ${tokenSetting(project.kind)} on the worker.`);

  const route = await routeTo(shipment, to, `open a ${noun} for`);
  const { branch, base, files, known } = route;
  if (!base) throw trouble(`The repo is empty on ${FORGE_NAMES[project.kind]}, so a ${noun} has no base. Use /push.`);
  const forge = await connect(project, turn.signal);
  const earlier = await forge.list(branch);
  const open = earlier.find(({ state }) => state === 'open');
  const merged = open ? undefined : earlier.find(({ state }) => state === 'merged');
  if (merged?.head === shipment.commit) throw trouble(`Nothing is new since ${linkToPull(merged)} was merged.`);

  if (open) {
    // People may have reworded it there, so only words that were asked for replace theirs.
    const rewording = reword ? given : undefined;
    const words = (await wordsForCommit(shipment, route)) ?? rewording;
    const question = `Update ${rewording ? 'and reword ' : ''}${nameOfPull(open)}?`;
    return planOf(shipment, route, question, words, async () => {
      await turn.gateway('followPullRequest', open);
      if (rewording) {
        const { title, description } = rewording;
        await forge.update(open.number, { title, body: description && pullBody(turn, description) });
      }
      return `Updated ${linkToPull(open)}, from ${inlineCode(branch)}.`;
    });
  }
  if (files.length === 0) throw shipment.nothingTo(`open a ${noun} for`);
  const words = await shipment.settleWords(files, known);
  return planOf(shipment, route, `Open a ${noun}?`, words, async () => {
    const subjects = await shipment.outbound.subjectsOf(shipment.commit, known);
    const body = pullBody(turn, words.description ?? subjects.map((subject) => `- ${literal(subject)}`).join('\n'));
    const pull = await forge.create(branch, base, { title: words.title, body });
    await turn.gateway('followPullRequest', pull);
    const facts = `${plural(files.length, 'file')}, from ${inlineCode(branch)} into ${inlineCode(base)}.`;
    const hint = merged ? ` If it shows changes of ${linkToPull(merged)} again, /sync and /pr clear them.` : '';
    return `Opened ${linkToPull(pull)}: ${literal(words.title)}\n\n${facts}${hint}`;
  });
}
