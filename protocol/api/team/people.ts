// Who has been let in, and who waits to be.
import { z } from 'zod';
import { Person, Role } from '../../policy.ts';
import { lineOfText, Moment } from '../shared.ts';

/** Takes the place of a person's role, in one repo. */
export const Grant = z.enum(['none', 'viewer', 'member']);
export type Grant = z.infer<typeof Grant>;

export const Teammate = Person.extend({
  identities: z.array(z.string()).describe('Their linked accounts, this one first'),
  role: Role.nullable().describe('Null for someone who was removed, or has only grants'),
  grants: z.record(z.string(), Grant).describe('By repo'),
  fixed: z.boolean().describe('In PATCHBAY_ADMINS, so their role can be changed only there'),
});
export type Teammate = z.infer<typeof Teammate>;

export const TeammateChange = z.strictObject({
  role: Role,
  name: lineOfText(100).optional(),
});

export const Pairing = z.object({ person: Person, expiresAt: Moment });
export type Pairing = z.infer<typeof Pairing>;

export const Admission = z
  .strictObject({
    code: z.string().max(100).optional().describe('The pairing code that the bot gave them'),
    person: z.string().max(200).optional().describe('Their id, in place of the code'),
    role: Role.default('member'),
  })
  .refine(({ code, person }) => (code === undefined) !== (person === undefined), 'give either code or person');
