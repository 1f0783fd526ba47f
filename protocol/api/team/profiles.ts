import { z } from 'zod';
import { Effort, MAX_FALLBACKS, Profile, TypedModelName } from '../../profiles.ts';

export const NamedProfile = Profile.extend({
  name: z.string(),
  unreachable: z.array(z.string()).describe('Its models that no worker has a key for'),
});
export type NamedProfile = z.infer<typeof NamedProfile>;

/** Null clears a field. */
export const ProfileChange = z.strictObject({
  model: TypedModelName.nullish(),
  effort: Effort.nullish(),
  smallModel: TypedModelName.nullish(),
  textOnly: z.boolean().nullish(),
  fallbacks: z.array(TypedModelName).max(MAX_FALLBACKS).nullish(),
});
export type ProfileChange = z.infer<typeof ProfileChange>;
