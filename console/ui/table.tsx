import type { ReactNode } from 'react';
import { Button } from './button.tsx';
import { classes } from './classes.ts';
import { type Loadable, Loaded } from './loaded.tsx';
import { Card } from './page.tsx';

export interface Column<Row> {
  title: string;
  cell(row: Row): ReactNode;
  /** Set against the right edge, for figures. */
  numeric?: boolean;
  /** On a phone the title goes before the value, unless that speaks for itself (`bare`) or is left out (`hidden`). */
  phone?: 'bare' | 'hidden';
}

interface TableProps<Row> {
  rows: Row[];
  /** The first names the row. */
  columns: Column<Row>[];
  keyOf(row: Row): string | number;
  /** A button or a menu at the row's end. */
  actions?(row: Row): ReactNode;
}

const ON_PHONE = {
  first: 'max-md:w-full',
  titled: 'max-md:before:mr-1.5 max-md:before:text-faint max-md:before:content-[attr(data-title)] max-md:empty:hidden',
  bare: 'max-md:empty:hidden',
  hidden: 'max-md:hidden',
};

/** On a phone each row folds into a heading with its other cells beneath. */
export function Table<Row>({ rows, columns, keyOf, actions }: TableProps<Row>) {
  return (
    <Card flush className="md:overflow-x-auto">
      <table className="w-full max-md:block">
        <thead className="border-b bg-sunken max-md:hidden">
          <tr>
            {columns.map(({ title, numeric }) => (
              <th key={title} className={classes('eyebrow px-4 py-2.5', numeric ? 'text-right' : 'text-left')}>
                {title}
              </th>
            ))}
            {actions && <th aria-label="Actions" />}
          </tr>
        </thead>
        <tbody className="divide-y max-md:block">
          {rows.map((row) => (
            <tr
              key={keyOf(row)}
              className="flex-wrap items-center gap-x-4 gap-y-1 max-md:flex max-md:px-4 max-md:py-3 md:hover:bg-sunken"
            >
              {columns.map(({ title, cell, numeric, phone }, index) => (
                <td
                  key={title}
                  data-title={title}
                  className={classes(
                    'min-w-0 md:px-4 md:py-3',
                    index === 0 ? 'font-medium wrap-anywhere max-md:-order-2' : 'text-sm wrap-break-word text-soft',
                    index === 0 && actions
                      ? 'max-md:flex-1 max-md:basis-1/2'
                      : ON_PHONE[index === 0 ? 'first' : (phone ?? 'titled')],
                    numeric && 'whitespace-nowrap tabular-nums md:text-right',
                  )}
                >
                  {cell(row)}
                </td>
              ))}
              {actions && (
                <>
                  <td className="max-md:-order-1 max-md:-my-1 max-md:-mr-2 md:w-px md:pr-3">
                    <div className="flex items-center justify-end gap-1.5">{actions(row)}</div>
                  </td>
                  <td aria-hidden className="-order-1 -mt-1 w-full md:hidden" />
                </>
              )}
            </tr>
          ))}
        </tbody>
      </table>
    </Card>
  );
}

/** The second line of a row's first cell. */
export const Note = ({ children }: { children: ReactNode }) =>
  children ? <p className="text-xs font-normal text-faint">{children}</p> : null;

interface Pages {
  hasNextPage?: boolean;
  isFetchingNextPage?: boolean;
  fetchNextPage?(): unknown;
}

export function ShowMore({ query, label = 'Show more' }: { query: Pages; label?: string }) {
  if (!query.hasNextPage) return null;
  return (
    <Button className="self-center" busy={query.isFetchingNextPage} onClick={() => query.fetchNextPage?.()}>
      {label}
    </Button>
  );
}

type ListProps<Row> = Omit<TableProps<NoInfer<Row>>, 'rows'> & { query: Loadable<Row[]> & Pages; empty: ReactNode };

/** A table of what `useList` fetches, with its loading, failed, empty and “more” states. */
export function List<Row>({ query, empty, ...table }: ListProps<Row>) {
  return (
    <div className="flex min-w-0 flex-col gap-4">
      <Loaded query={query}>{(rows) => (rows.length > 0 ? <Table rows={rows} {...table} /> : empty)}</Loaded>
      <ShowMore query={query} />
    </div>
  );
}
