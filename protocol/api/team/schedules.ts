import { z } from 'zod';
import { Id } from '../../ids.ts';
import { Mode, Person } from '../../policy.ts';
import { JobRequest, RunOutcome, Trigger } from '../../schedules.ts';

export const NewSchedule = JobRequest.extend({
  timeZone: z.string().optional().describe('An IANA name. Needed for cron and for times of day.'),
  sessionId: Id.optional().describe('Results go to this session’s chat, and runs take its repo, model and mode.'),
  repo: z.string().optional(),
  mode: Mode.optional(),
}).strict();
export type NewSchedule = z.infer<typeof NewSchedule>;

export const Schedule = z.object({
  id: z.number(),
  when: z.string(),
  task: z.string(),
  timeZone: z.string(),
  owner: Person,
  repo: z.string(),
  mode: Mode,
  status: z.enum(['active', 'paused', 'finished']),
  pausedBecause: z.string().nullable(),
  nextRuns: z.array(z.iso.datetime()),
  webhookPath: z.string().optional(),
  secret: z.string().optional().describe('Signs its webhook. Shown only when it is made or replaced.'),
});
export type Schedule = z.infer<typeof Schedule>;

export const ScheduleRun = z.object({
  id: z.number(),
  at: z.iso.datetime(),
  trigger: Trigger,
  outcome: RunOutcome,
  sessionId: z.string().nullable(),
});
export type ScheduleRun = z.infer<typeof ScheduleRun>;

export const StartedRun = z.object({ sessionId: Id });
