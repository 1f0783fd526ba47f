// The JSON Schema of config.yaml, for editors. The build writes it to dist/config.schema.json.
import { readdirSync, readFileSync } from 'node:fs';
import { z } from 'zod';
import { Config, SETTINGS } from './config.ts';
import { installedPath } from './installed.ts';

type Schema = z.core.JSONSchema.JSONSchema;

const SETTING_ROW = /^\|(?: `\w+`)? \| `([\w.]+)` \|(.*?)\|(.*)\|$/gm;

/** By key, from the manual's tables, so that each setting is explained in one place. */
function meanings(): Map<string, string> {
  const pages = readdirSync(installedPath('docs')).filter((name) => name.endsWith('.md'));
  const manual = pages.map((name) => readFileSync(installedPath('docs', name), 'utf8')).join('\n');
  const rows = [...manual.replace(/\[([^\]]+)\]\([^)]+\)/g, '$1').matchAll(SETTING_ROW)];
  return new Map(
    rows.map(([, key = '', usual = '', meaning = '']) => [
      key,
      `${meaning.trim()}${usual.trim() && ` Default: ${usual.trim()}.`}`,
    ]),
  );
}

export function configSchema(): Schema {
  const schema = z.toJSONSchema(Config, {
    target: 'draft-7',
    io: 'input',
    unrepresentable: 'any',
    override({ jsonSchema }) {
      delete jsonSchema.env;
      delete jsonSchema.secret;
    },
  });
  const explained = meanings();
  for (const { path, env } of SETTINGS) {
    const field = path.reduce<Schema>((group, key) => group.properties?.[key] as Schema, schema);
    field.description = [explained.get(path.join('.')), env && `${env} overrides it.`].filter(Boolean).join(' ').trim();
    // A list may also be one line with commas.
    if (field.type === 'array') Object.assign(field, { type: ['array', 'string'] });
  }
  return { title: 'Patchbay’s config.yaml', ...schema };
}
