// The protocol has two ways to offer modes: a list of their own, and the newer one of a setting among others.
import { z } from 'zod';

const Listed = z.object({ modes: z.object({ availableModes: z.array(z.object({ id: z.string() })) }) });
const Settings = z.object({ configOptions: z.array(z.unknown()) });
const Choice = z.object({ value: z.string() });
const ModeSetting = z.object({
  id: z.string(),
  category: z.literal('mode'),
  options: z.array(z.union([Choice, z.object({ options: z.array(Choice) }).transform(({ options }) => options)])),
});

/** `offered` is missing for an agent without modes, and `configId` names the setting that chooses one. */
export function modesOf(session: unknown): { offered?: string[]; configId?: string } {
  const listed = Listed.safeParse(session).data;
  if (listed) return { offered: listed.modes.availableModes.map(({ id }) => id) };
  const settings = Settings.safeParse(session).data?.configOptions ?? [];
  const [setting] = settings.flatMap((each) => ModeSetting.safeParse(each).data ?? []);
  return { offered: setting?.options.flat().map(({ value }) => value), configId: setting?.id };
}
