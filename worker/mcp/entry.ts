// One server as it is written in config.yaml or .mcp.json. Messages never quote a value: it may be a secret.
import { isAbsolute } from 'node:path';
import { z } from 'zod';
import { flag, oneOf, wholeNumber } from '../../protocol/settings.ts';
import { nearMiss } from '../../protocol/suggest.ts';

export type Entry = { timeoutSeconds: number } & (
  | { type: 'stdio'; command: string; args: string[]; env: Record<string, string>; cwd: string }
  | { type: 'http' | 'sse' | 'ws'; url: string; headers: Record<string, string> }
);

export interface Variables {
  lookUp(name: string): string | undefined;
  /** What to do about one that has no value. */
  advice: string;
  onSecret(secret: string): void;
}

const REFERENCE = /\$\{(?:env:)?([A-Za-z_]\w*)(?::-([^}]*))?\}/g;
const SECRET_NAME = /(key|token|secret|pass|passwd|password|auth|authorization|cookie|credentials?)$/i;
const TOKEN_SHAPE = /^(?=.*\d)(?=.*[a-z])[\w+=-]{20,}$/i;
const URL_PASSWORD = /^\w[\w+.-]*:\/\/[^/:@]*(:[^/@]+@)/;

const TYPES = {
  stdio: 'stdio',
  http: 'http',
  'streamable-http': 'http',
  sse: 'sse',
  ws: 'ws',
  websocket: 'ws',
} as const;
const Type = oneOf(Object.keys(TYPES) as (keyof typeof TYPES)[]).transform((name) => TYPES[name]);
const Text = z.union([z.string(), z.number(), z.boolean()], 'expected text').transform(String);

/** Masking `production` or a folder's name wherever it turns up would garble the agent's work. */
function secretsIn(name: string, value: string): string[] {
  const isSecret = SECRET_NAME.test(name) || TOKEN_SHAPE.test(value);
  return [
    ...(isSecret ? [value.replace(/^(bearer|basic|token) +/i, '')] : []),
    ...(value.match(URL_PASSWORD)?.slice(1) ?? []),
  ];
}

function fieldsOf({ lookUp, advice, onSecret }: Variables) {
  const expanded = Text.transform((text, context) =>
    text.replace(REFERENCE, (whole, name: string, fallback?: string) => {
      const value = lookUp(name);
      if (value && (!isAbsolute(value) || SECRET_NAME.test(name))) [value, ...secretsIn(name, value)].forEach(onSecret);
      if (!value && fallback === undefined) context.addIssue(`${name} has no value here. ${advice}`);
      return value || (fallback ?? whole);
    }),
  ).refine((text) => !text.includes('\0'), 'expected text without NUL');
  const trimmed = expanded.transform((text) => text.trim());
  const table = (key: RegExp, value: z.ZodType<string>) =>
    z
      .record(z.string().regex(key), value, 'expected plain names, each with its value')
      .transform((values) => {
        for (const [name, text] of Object.entries(values)) secretsIn(name, text).forEach(onSecret);
        return values;
      })
      .default({});
  const address = z
    .url({ protocol: /^(http|ws)s?$/, error: 'expected a URL such as https://example.com/mcp' })
    .refine((url) => !URL_PASSWORD.test(url), 'expected no password here. Send it in an Authorization header');

  return {
    type: Type.optional(),
    command: trimmed.pipe(z.string().min(1, 'expected the name of a program')).optional(),
    args: z.array(expanded, 'expected a list').default([]),
    env: table(/^[A-Za-z_][\w.-]*$/, expanded),
    cwd: trimmed.default('.'),
    url: trimmed.pipe(address).optional(),
    headers: table(
      /^[\w-]+$/,
      trimmed.refine((text) => /^[\x20-\x7e]*$/.test(text), 'expected one line of plain characters'),
    ),
    timeoutSeconds: wholeNumber(1, 3600).default(60),
    disabled: flag.optional(),
  };
}

const typeOf = (url: string) => (/^ws/i.test(url) ? 'ws' : /\/sse\/?$/.test(new URL(url).pathname) ? 'sse' : 'http');

export const isDisabled = (raw: unknown) => z.object({ disabled: flag }).safeParse(raw).data?.disabled === true;

/** Other clients read the same file, so their fields are passed over. A slip in one of ours is not. */
export function entrySchema(variables: Variables): z.ZodType<Entry> {
  const fields = fieldsOf(variables);
  return z.looseObject(fields, 'expected fields such as command or url').transform((given, context): Entry => {
    const { command, args, env, cwd, url, headers, timeoutSeconds } = given;
    const refuse = (field: string, message: string) => {
      context.addIssue({ code: 'custom', path: [field], message });
      return z.NEVER;
    };
    for (const key of Object.keys(given)) {
      const meant = !Object.hasOwn(fields, key) && nearMiss(key, Object.keys(fields));
      if (meant) return refuse(key, `there is no such field. Write ${meant}`);
    }
    const type = given.type ?? (url && !command ? typeOf(url) : 'stdio');
    if (type === 'stdio')
      return command
        ? { type, command, args, env, cwd, timeoutSeconds }
        : refuse('command', 'expected a program to run, or else a url');
    if (!url) return refuse('url', 'expected the server’s address');
    if (type !== 'ws' && typeOf(url) === 'ws') return refuse('type', 'expected ws, to go with that url');
    return { type, url, headers, timeoutSeconds };
  });
}
