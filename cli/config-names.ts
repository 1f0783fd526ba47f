import { nearMiss } from '../protocol/suggest.ts';

/** `slack.botToken`, `slack_bot_token` and `SLACK_BOT_TOKEN` are one name. */
export const loose = (name: string) => name.toLowerCase().replace(/[\s._-]/g, '');

const wordsOf = (name: string) => name.split(/[\s._-]|(?<=[a-z])(?=[A-Z])/).map(loose);

/** The name that `typed` is a slip away from, or else the shortest that has all its words, as `slack.botToken` has `slack.token`'s. */
export function likelyName(typed: string, names: string[]): string | undefined {
  const near = nearMiss(loose(typed), names.map(loose));
  if (near) return names.find((name) => loose(name) === near);
  const words = wordsOf(typed);
  return names
    .filter((name) => words.length > 1 && words.every((word) => wordsOf(name).includes(word)))
    .sort((a, b) => wordsOf(a).length - wordsOf(b).length)[0];
}
