import type { Person, Role } from '../../protocol/policy.ts';

/** Who sent an API request. */
export interface Caller {
  person: Person;
  /** The best that they have in any repo, as of this request. */
  role: Role;
  /** Their credential can look, but change nothing. */
  readOnly: boolean;
}
