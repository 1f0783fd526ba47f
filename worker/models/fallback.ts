// A fallback, or a skill's model, serves to the end of the turn. The next turn begins with the session's own again.
import { z } from 'zod';
import { lastEvent } from '../../protocol/events.ts';
import { inlineCode, shorten } from '../../protocol/markdown.ts';
import type { Turn, Visit } from '../engine.ts';
import { State, thisTurn } from '../state.ts';
import type { ModelFailure } from './retry.ts';

/** By the name of the model that it stands in for. */
const STAND_IN = new State('fallback', z.string());
const BORROWED = new State('borrowed model', z.string());

export const borrowModel = (turn: Turn, name: string) => BORROWED.set(turn, name);
export const borrowedModel = (visit: Visit) => BORROWED.get(thisTurn(visit));

export function standInFor(visit: Visit, [own, ...fallbacks]: string[]): string | undefined {
  if (fallbacks.length === 0) return undefined;
  const standIn = STAND_IN.get(thisTurn(visit), own);
  return fallbacks.find((name) => name === standIn);
}

/** Returns false if there is no model left. */
export function fallBack(turn: Turn, own: string, reserves: string[], { model, reason }: ModelFailure): boolean {
  const [next] = reserves;
  if (!next) return false;
  const cause = shorten(reason.message, 120);
  const lastToReply = lastEvent(turn.log, 'assistant')?.model;
  // The chat has heard of this outage if the last reply came from further down the line.
  const isNews = STAND_IN.get(turn, own) === undefined || !reserves.some((name) => name === lastToReply);
  STAND_IN.set(turn, next, own);
  turn.record({ type: 'traced', text: `Fell back from ${model} to ${next}: ${cause}` });
  const user = `${inlineCode(model)} failed (${inlineCode(cause)}), so I am using ${inlineCode(next)} until it is back.`;
  if (isNews) turn.record({ type: 'notice', user });
  return true;
}
