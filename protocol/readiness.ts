import { z } from 'zod';

/** The body of `/readyz`. A problem's key is `gateway`, `database` or a platform. */
export const Readiness = z.discriminatedUnion('status', [
  z.object({ status: z.literal('ready') }),
  z.object({ status: z.literal('not ready'), problems: z.record(z.string(), z.string()) }),
]);
export type Readiness = z.infer<typeof Readiness>;
