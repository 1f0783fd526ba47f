// How hooks are written, in config.yaml, a repo's settings, a plugin and a skill alike.
import { z } from 'zod';
import { flag, fromEnv, fromJson, httpUrl } from '../../protocol/settings.ts';

export const HookEvent = z.enum([
  'SessionStart',
  'SessionEnd',
  'Setup',
  'UserPromptSubmit',
  'PreToolUse',
  'PostToolUse',
  'PermissionDenied',
  'SubagentStart',
  'FileChanged',
  'Stop',
  'Error',
]);
export type HookEvent = z.infer<typeof HookEvent>;

const SECONDS = 'expected seconds, up to 3600';
const common = {
  timeout: z.coerce.number(SECONDS).positive(SECONDS).max(3600, SECONDS).nullish(),
  async: flag.nullish(),
};

const Action = z.discriminatedUnion(
  'type',
  [
    z.object({ type: z.literal('command'), command: z.string('expected a shell command').min(1), ...common }),
    z.object({
      type: z.literal('http'),
      url: httpUrl('https://example.com/hook'),
      headers: z.record(z.string(), z.string()).optional(),
      ...common,
    }),
  ],
  'expected command or http',
);

export type HookSpec = z.infer<typeof Action> & { event: HookEvent; matcher: string };

export interface Fault {
  path: PropertyKey[];
  message: string;
}

const Fields = z.record(z.string(), z.unknown(), 'expected named fields');
const Matcher = z
  .string('expected text, such as Edit|Write')
  .trim()
  // A permission rule is a valid regular expression too, and one that no tool's name would ever match.
  .refine(
    (text) => !/\b(Bash|Read|Edit|Write|WebFetch)\([^?|)]+\)(?!\?)/i.test(text),
    'expected a tool’s name alone, such as Bash',
  )
  .nullish();
const listed = (value: unknown) => (Array.isArray(value) ? value : [value ?? []].flat());

export function regExpOf(matcher: string): RegExp | undefined {
  try {
    return new RegExp(matcher, 'i');
  } catch {
    return undefined;
  }
}

/** Takes every hook that is sound, so that one slip does not switch off the rest. */
export function parseHooks(data: unknown): { specs: HookSpec[]; faults: Fault[] } {
  const specs: HookSpec[] = [];
  const faults: Fault[] = [];
  function take<Value>(schema: z.ZodType<Value>, value: unknown, path: PropertyKey[]): Value | undefined {
    const { data, error } = schema.safeParse(value);
    faults.push(...(error?.issues ?? []).map((issue) => ({ path: [...path, ...issue.path], message: issue.message })));
    return data;
  }

  function takeGroup(event: HookEvent, value: unknown, path: PropertyKey[]): void {
    const usable = (text?: string | null) => !text || text === '*' || event === 'FileChanged' || regExpOf(text);
    const Group = z.looseObject(
      { matcher: Matcher.refine(usable, 'expected names such as Edit|Write, or a regular expression') },
      'expected a matcher and its hooks',
    );
    const group = take(Group, value, path);
    // A group of one may hold its hook's fields itself.
    for (const [index, entry] of listed(group && (group.hooks ?? group)).entries()) {
      const at = group?.hooks ? [...path, 'hooks', index] : path;
      const fields = take(Fields, entry, at);
      const type = String(fields?.type ?? (fields?.url ? 'http' : 'command')).toLowerCase();
      const action = fields && take(Action, { ...fields, type }, at);
      if (action) specs.push({ ...action, event, matcher: group?.matcher ?? '' });
    }
  }

  for (const [key, groups] of Object.entries(take(Fields, data ?? {}, []) ?? {})) {
    const event = HookEvent.options.find((name) => name.toLowerCase() === key.toLowerCase().replace(/[\s_-]/g, ''));
    if (event) for (const [index, group] of listed(groups).entries()) takeGroup(event, group, [key, index]);
    else faults.push({ path: [key], message: `expected one of ${HookEvent.options.join(', ')}` });
  }
  return { specs, faults };
}

const OwnHooks = z.unknown().transform((value, context) => {
  const { specs, faults } = parseHooks(fromJson(value));
  for (const { path, message } of faults) context.addIssue(path.length > 0 ? `${path.join('.')}: ${message}` : message);
  return specs;
});

export const HOOK_SETTINGS = { hooks: fromEnv('PATCHBAY_HOOKS', OwnHooks.default([])) };
