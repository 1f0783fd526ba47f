/** How refusals end. These words are for a model. */
export const ADVICE = {
  final: 'Do not try another way; tell the user if it stands in the way.',
  denied: 'Do not work around that: go on without it, or ask what they want.',
  unasked: 'Go on without it.',
  planning: 'Submit a plan, and go on once it is approved.',
};

/** A refusal as a person is shown it. */
export function withoutAdvice(refusal: string): string {
  const advice = Object.values(ADVICE).find((words) => refusal.endsWith(words));
  return advice ? refusal.slice(0, -advice.length).trimEnd() : refusal;
}
