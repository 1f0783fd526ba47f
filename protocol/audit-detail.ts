// Audit entries as plain text, for a chat, a terminal and the console alike.
import type { AuditEntry } from './audit.ts';

const spaced = (name: string) => name.replace(/[A-Z]/g, (letter) => ` ${letter.toLowerCase()}`);

/** Only the names of top-level fields are ours to respell. Deeper ones can be repos' names. */
function fieldsIn(value: object, spell = (name: string) => name): string[] {
  return Object.entries(value).flatMap(([name, each]) => {
    const words = each !== undefined && wordsFor(each);
    return words ? `${spell(name)}: ${words}` : [];
  });
}

const isRecord = (value: unknown): value is object =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

function wordsFor(value: unknown): string {
  if (Array.isArray(value)) return value.map(wordsFor).join(', ');
  if (typeof value === 'boolean') return value ? 'yes' : 'no';
  return isRecord(value) ? fieldsIn(value).join(', ') : String(value ?? 'none');
}

/** A change's first field names what was changed, and `to` is what it became. Other entries have no subject. */
export function readDetail({ action, detail: { callId: _, ...detail } }: AuditEntry): {
  subject?: string;
  facts: string;
} {
  if (action !== 'changed') {
    const values = Object.values(detail).filter((value) => value !== undefined);
    return { facts: values.map(wordsFor).join(' · ') };
  }
  const { to, ...named } = detail;
  const [[kind, name] = ['', ''], ...rest] = Object.entries(named);
  const became = isRecord(to) ? fieldsIn(to, spaced) : [wordsFor(to)];
  const facts = [...became, ...fieldsIn(Object.fromEntries(rest), spaced)].join(' · ');
  return { subject: `${spaced(kind)} ${wordsFor(name)}`, facts: facts || 'none' };
}

export function describeDetail(entry: AuditEntry): string {
  const { subject, facts } = readDetail(entry);
  return subject ? `${subject} → ${facts}` : facts;
}
