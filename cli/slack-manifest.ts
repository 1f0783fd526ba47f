import { readFileSync } from 'node:fs';
import { parse } from 'yaml';
import { z } from 'zod';
import { installedPath } from './installed.ts';

const Manifest = z.object({ oauth_config: z.object({ scopes: z.object({ bot: z.array(z.string()) }) }) });

const readManifest = (): unknown => parse(readFileSync(installedPath('deploy', 'slack-manifest.yaml'), 'utf8'));

export const neededScopes = () => Manifest.parse(readManifest()).oauth_config.scopes.bot;

/** Opens Slack's form for a new app, filled in. */
export const newAppUrl = () =>
  `https://api.slack.com/apps?new_app=1&manifest_json=${encodeURIComponent(JSON.stringify(readManifest()))}`;
