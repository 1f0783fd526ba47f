import type { AuditEntry } from './audit.ts';

function wordsFor(value: unknown): string {
  if (Array.isArray(value)) return value.map(wordsFor).join(', ');
  if (typeof value !== 'object' || value === null) return String(value ?? 'none');
  const fields = Object.entries(value).map(([name, each]) => [name, wordsFor(each)]);
  return fields.flatMap(([name, words]) => (words ? `${name} ${words}` : [])).join('; ');
}

/** What an entry is about, as plain text. */
export function describeDetail({ action, detail: { callId: _, ...detail } }: AuditEntry): string {
  const given = Object.entries(detail).filter(([, value]) => value !== undefined);
  if (action !== 'changed') return given.map(([, value]) => wordsFor(value)).join(' · ');
  const { to, ...rest } = Object.fromEntries(given);
  return [wordsFor(rest), ...(to === undefined ? [] : [wordsFor(to) || 'none'])].join(' → ');
}
