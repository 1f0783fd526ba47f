// Names, titles and commands come from users and models, so no control character in them may reach the terminal.
import { formatDuration } from '../../base/clock.ts';
import { visible } from '../../protocol/markdown.ts';

const GAP = '  ';
const LEAST_COLUMNS = 12;
/** Far more than a terminal shows of one cell. It bounds the work of measuring. */
const MAX_FITTED_CHARS = 2000;

type Cell = string | number | false | null | undefined;
/** Each column's heading, and its cell for a row. */
export type Columns<Row> = Record<string, (row: Row) => Cell>;

/** What a command has to say: `data` for scripts, and `text` for people. */
export interface Outcome {
  data: unknown;
  text: string;
  /** The command worked, and what it checked did not. */
  unwell?: boolean;
}

export const outcome = (data: unknown, text: string): Outcome => ({ data, text });
export const done = (text: string) => outcome({ ok: true }, text);

/** JSON escapes only the first 32 controls by itself. */
export const safeJson = (data: unknown) =>
  JSON.stringify(data, null, 2).replace(
    /[\u007f-\u009f\u2028\u2029\p{Bidi_Control}]/gu,
    (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );

/** Text that cannot pass for a line of ours. */
export const oneLine = (text: string) => visible(text.replace(/[\t\n\r ]+/g, ' ').trim());

type Measure = (text: string) => number;

/** Loading Unicode's tables would be a fifth of a command's time, and ASCII has no need of them. */
const measureFor = async (texts: string[]): Promise<Measure> =>
  texts.every((text) => /^[ -~]*$/.test(text)) ? ({ length }) => length : (await import('string-width')).default;

function cut(text: string, columns: number, widthOf: Measure): string {
  if (widthOf(text) <= columns) return text;
  let kept = '';
  for (const { segment } of new Intl.Segmenter().segment(text)) {
    if (widthOf(kept + segment) >= columns) break;
    kept += segment;
  }
  return `${kept}…`;
}

/** Takes from the widest column first, but never from the first, which names the row for the next command. */
function narrowed(widths: number[], room: number): number[] {
  const fitted = [...widths];
  for (let excess = widths.reduce((sum, width) => sum + width + GAP.length, -GAP.length) - room; excess > 0; excess--) {
    const widest = Math.max(...fitted.slice(1));
    if (widest <= LEAST_COLUMNS) break;
    fitted[fitted.lastIndexOf(widest)] = widest - 1;
  }
  return fitted;
}

/** In a terminal it is cut to the window's width. In a pipe nothing is cut. */
export async function table<Row>(
  rows: Row[],
  columns: Columns<Row>,
  room: number | undefined = process.stdout.columns,
): Promise<string> {
  const textOf = (cell: Cell) => {
    const text = oneLine(cell || cell === 0 ? String(cell) : '') || '-';
    return room ? text.slice(0, MAX_FITTED_CHARS) : text;
  };
  const headings = Object.keys(columns).map((heading) => heading.toUpperCase());
  const lines = [headings, ...rows.map((row) => Object.values(columns).map((cell) => textOf(cell(row))))];
  const widthOf = await measureFor(lines.flat());
  const natural = headings.map((_, index) =>
    lines.reduce((most, cells) => Math.max(most, widthOf(cells[index] ?? '')), 0),
  );
  const widths = room ? narrowed(natural, room) : natural;
  const pad = (text: string, index: number) => {
    const width = widths[index] ?? 0;
    const shown = cut(text, width, widthOf);
    return index === widths.length - 1 ? shown : shown + ' '.repeat(width - widthOf(shown));
  };
  return lines.map((cells) => cells.map(pad).join(GAP)).join('\n');
}

/** `empty` says how to get the first row. */
export const listing = async <Row>(rows: Row[], columns: Columns<Row>, empty: string) =>
  outcome(rows, rows.length > 0 ? await table(rows, columns) : empty);

export const oneRow = async <Row>(row: Row, columns: Columns<Row>) => outcome(row, await table([row], columns));

/** Labels, each with its value. Those without one are left out. */
export function facts(values: Record<string, Cell>): string {
  const given = Object.entries(values).filter(([, value]) => value || value === 0);
  const width = Math.max(...given.map(([label]) => label.length));
  return given.map(([label, value]) => `${label.padEnd(width)}${GAP}${oneLine(String(value))}`).join('\n');
}

/** `5 min ago`, or `in 2 h`. */
export function when(moment: string | null | undefined): string | undefined {
  if (!moment) return undefined;
  const aheadMs = Date.parse(moment) - Date.now();
  return aheadMs > 0 ? `in ${formatDuration(aheadMs)}` : `${formatDuration(-aheadMs)} ago`;
}
