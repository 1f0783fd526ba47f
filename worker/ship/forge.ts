// Which forge hosts a repo, and the little that shipping asks of one.
import { messageOf } from '../../base/log.ts';
import { ForgeKind, type PullRequest } from '../../protocol/forges.ts';
import type { WorkerConfig } from '../config.ts';
import { trouble } from './trouble.ts';

export interface Project {
  kind: ForgeKind;
  /** The forge's own address, with no slash at its end. */
  site: string;
  /** `owner/name`, or on GitLab any number of groups and a name. */
  path: string;
  token: string | undefined;
}

export interface FoundPull extends PullRequest {
  state: 'open' | 'merged' | 'closed';
  /** The last commit that it held. */
  head: string | null;
}

export interface Wording {
  title: string;
  body: string;
}

export interface Forge {
  /** Those from this branch, in any state, newest first. */
  list(branch: string): Promise<FoundPull[]>;
  create(branch: string, base: string, wording: Wording): Promise<FoundPull>;
  update(number: number, wording: Partial<Wording>): Promise<unknown>;
  /** What a CI job printed, which may be very long. */
  jobLog(id: string): Promise<AsyncIterable<Uint8Array>>;
}

export const FORGE_NAMES = { github: 'GitHub', gitlab: 'GitLab' };
export const tokenSetting = (kind: ForgeKind) => `\`PATCHBAY_${kind.toUpperCase()}_TOKEN\``;

const ADDRESS = /^(?:[a-z+]+:\/\/(?:[^/]*@)?([^/:]+)(?::\d+)?\/|(?:[^/@]*@)?([^/:]+):\/?)(.+?)(?:\.git)?\/?$/i;

/** A token goes only to the site that it was configured with, whatever a repo's address says. */
export function projectOf(config: WorkerConfig, repo: string, address: string): Project | undefined {
  const on = (kind: ForgeKind, path: string): Project => ({
    kind,
    path,
    site: config[`${kind}Url`].replace(/(\/api\/v[34])?\/*$/, ''),
    token: config[`${kind}Token`],
  });
  const named = config.forges.find((each) => each.repo === repo);
  if (named) return on(named.kind, named.project);

  const [, urlHost, scpHost, path = ''] = address.match(ADDRESS) ?? [];
  for (const kind of ForgeKind.options) {
    const { hostname, pathname } = new URL(on(kind, '').site);
    const root = `${pathname.slice(1)}/`;
    if (hostname === (urlHost ?? scpHost)?.toLowerCase())
      return on(kind, path.startsWith(root) ? path.slice(root.length) : path);
  }
  return undefined;
}

export async function connect(project: Project, signal: AbortSignal): Promise<Forge> {
  const { kind } = project;
  const forge =
    kind === 'github'
      ? (await import('./github.ts')).github(project, signal)
      : (await import('./gitlab.ts')).gitlab(project, signal);
  const explain = (error: Error & { status?: number }): never => {
    const advice = [401, 403, 404].includes(error.status ?? 0)
      ? `Check that the worker’s ${tokenSetting(kind)} may write to this repo, then try`
      : 'Try';
    throw trouble(
      `A request to ${FORGE_NAMES[kind]} failed. ${advice} /pr again: it never opens two.`,
      messageOf(error),
    );
  };
  return {
    ...forge,
    list: (...args) => forge.list(...args).catch(explain),
    create: (...args) => forge.create(...args).catch(explain),
    update: (...args) => forge.update(...args).catch(explain),
  };
}
