import { z } from 'zod';
import { Plugin } from '../../protocol/plugins.ts';
import { Rules } from '../../protocol/policy.ts';
import { Profile } from '../../protocol/profiles.ts';
import { Setting } from './setting.ts';

/** The repo that new sessions in a place use, by the place's id. */
export const BINDINGS = new Setting('binding', z.string());

/** The one named `default` serves sessions that have chosen none. */
export const PROFILES = new Setting('profile', Profile);

/** The model or profile of a repo's sessions that have chosen none. It comes before the profile named `default`. */
export const REPO_MODELS = new Setting('repoModel', z.string(), { byRepo: true });

export const PLUGINS = new Setting('plugin', Plugin);

/** Admins' rules, by repo. Those under `EVERY_REPO` hold everywhere. */
export const RULES = new Setting('rules', Rules, { byRepo: true });
export const EVERY_REPO = '*';

/** Repos whose own hooks, MCP servers and allow rules count. */
export const TRUSTED = new Setting('trusted', z.literal(true), { byRepo: true });
