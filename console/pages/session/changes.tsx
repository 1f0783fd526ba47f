import { ChevronRight, FileDiff, RefreshCw } from 'lucide-react';
import { Fragment, memo, useEffect, useEffectEvent, useState } from 'react';
import { Diff, type DiffFile } from '../../../protocol/api/diff.ts';
import { pathOf } from '../../../protocol/api/paths.ts';
import type { SessionSummary } from '../../../protocol/api/sessions.ts';
import { plural, visible } from '../../../protocol/markdown.ts';
import { useApi } from '../../api/hooks.ts';
import { LineCounts } from '../../transcript/item.tsx';
import { Badge, Callout } from '../../ui/badge.tsx';
import { IconButton } from '../../ui/button.tsx';
import { classes } from '../../ui/classes.ts';
import { Loaded } from '../../ui/loaded.tsx';
import { Empty } from '../../ui/page.tsx';
import { useParam } from '../../ui/param.ts';
import { Tabs } from '../../ui/tabs.tsx';
import { blocksOf, type MarkedLine, unified } from './diff-rows.ts';

/** A file with more changed lines than this starts folded, as do all files after the first few. */
const OPEN = { lines: 400, files: 25 };

const LAYOUTS = [
  { value: 'unified', label: 'Unified' },
  { value: 'split', label: 'Side by side' },
];

const KINDS = {
  context: { wash: '', sign: '', Tag: 'span', mark: '' },
  added: { wash: 'bg-good-wash', sign: 'before:text-good before:content-["+"]', Tag: 'ins', mark: 'bg-good/20' },
  removed: { wash: 'bg-bad-wash', sign: 'before:text-bad before:content-["−"]', Tag: 'del', mark: 'bg-bad/20' },
} as const;

const shown = (text: string) => visible(text.replace(/\r$/, ''));

/** Numbers and signs are drawn by the stylesheet, so that copying takes only the code. */
function Cells({ line, numbers }: { line?: MarkedLine; numbers: (number | null | undefined)[] }) {
  if (!line) return <td colSpan={2} className="bg-sunken" />;
  const { wash, sign, Tag, mark } = KINDS[line.kind];
  const [start, end] = line.changed ?? [0, 0];
  const gutter = classes('px-1.5 text-right align-top text-faint before:content-[attr(data-number)]', wash);
  return (
    <>
      {numbers.length > 1 && (
        <td className={classes(gutter, 'max-md:px-0 max-md:before:hidden')} data-number={numbers[0]} />
      )}
      <td className={gutter} data-number={numbers.at(-1)} />
      <td className={classes('relative pr-3 pl-5 align-top before:absolute before:left-1', wash, sign)}>
        <Tag className="wrap-anywhere whitespace-pre-wrap no-underline">
          {shown(line.text.slice(0, start))}
          {end > start && <span className={classes('rounded-xs', mark)}>{shown(line.text.slice(start, end))}</span>}
          {shown(line.text.slice(end))}
        </Tag>
      </td>
    </>
  );
}

const keyOf = (line?: MarkedLine) => `${line?.oldNumber}:${line?.newNumber}`;

function Hunks({ hunks, split }: { hunks: DiffFile['hunks']; split: boolean }) {
  return (
    <table className="w-full table-fixed font-mono text-xs leading-5 [tab-size:4] md:text-sm">
      <colgroup>
        <col className={split ? 'w-10 md:w-13' : 'w-0 md:w-13'} />
        {split && <col />}
        <col className="w-10 md:w-13" />
        <col />
      </colgroup>
      <tbody>
        {hunks.map(({ header, lines }) => (
          <Fragment key={header}>
            <tr>
              <td colSpan={split ? 4 : 3} className="truncate bg-accent-wash/60 px-3.5 py-1 text-xs text-faint">
                {visible(header)}
              </td>
            </tr>
            {blocksOf(lines).flatMap((block) =>
              split
                ? block.map(({ before, after }) => (
                    <tr key={keyOf(before ?? after)}>
                      <Cells line={before} numbers={[before?.oldNumber]} />
                      <Cells line={after} numbers={[after?.newNumber]} />
                    </tr>
                  ))
                : unified(block).map((line) => (
                    <tr key={keyOf(line)}>
                      <Cells line={line} numbers={[line.oldNumber, line.newNumber]} />
                    </tr>
                  )),
            )}
          </Fragment>
        ))}
      </tbody>
    </table>
  );
}

const STATUS_TONES = { added: 'good', deleted: 'bad', renamed: 'neutral' } as const;
const OMISSIONS = { binary: 'This is a binary file.', 'too large': 'This change is too large to show.' };

const FileChange = memo(({ file, split, early }: { file: DiffFile; split: boolean; early: boolean }) => {
  const { path, renamedFrom, status, omitted, hunks } = file;
  const [open, setOpen] = useState(early && file.added + file.removed <= OPEN.lines);
  return (
    <details
      open={open}
      onToggle={(event) => setOpen(event.currentTarget.open)}
      className="group overflow-clip rounded-xl border shadow-card"
    >
      <summary className="sticky top-0 z-10 flex items-center gap-2 bg-sunken px-3 py-2.5 -outline-offset-2 group-open:border-b">
        <ChevronRight className="size-4 shrink-0 text-faint transition group-open:rotate-90" />
        <h2 className="min-w-0 flex-1 font-mono text-sm font-medium wrap-anywhere">
          {renamedFrom && <span className="font-normal text-faint">{visible(renamedFrom)} → </span>}
          {visible(path)}
        </h2>
        {status !== 'modified' && <Badge tone={STATUS_TONES[status]}>{status}</Badge>}
        <LineCounts {...file} />
      </summary>
      {open && hunks.length > 0 && <Hunks hunks={hunks} split={split} />}
      {hunks.length === 0 && (
        <p className="px-4 py-3 text-soft">{omitted ? OMISSIONS[omitted] : 'No lines changed.'}</p>
      )}
    </details>
  );
});

export function Changes({ session }: { session: SessionSummary }) {
  const diff = useApi(pathOf`sessions/${session.id}/diff`, Diff);
  const [layout, setLayout] = useParam('layout', 'unified');
  // Its worker must work it out, so it is fetched again when a turn rests and not after each step.
  const refetch = useEffectEvent(() => void diff.refetch({ cancelRefetch: false }));
  useEffect(() => {
    if (session.status !== 'running') refetch();
  }, [session.status]);
  const sum = (files: DiffFile[], field: 'added' | 'removed') => files.reduce((total, file) => total + file[field], 0);

  return (
    <div className="min-h-0 flex-1 overflow-y-auto">
      <div className="flex flex-col gap-3 p-3 md:gap-4 md:p-6">
        {diff.data && diff.error && <Callout tone="warn">This may be out of date. {diff.error.message}</Callout>}
        <Loaded query={diff}>
          {({ files, moreFiles }) =>
            files.length === 0 ? (
              <Empty icon={FileDiff} title="Nothing has changed">
                When the agent edits files, this shows all that differs from where the session began, committed or not.
              </Empty>
            ) : (
              <>
                <div className="flex items-center gap-3 pl-1">
                  <p className="font-medium">{plural(files.length + moreFiles, 'file')} changed</p>
                  <LineCounts added={sum(files, 'added')} removed={sum(files, 'removed')} />
                  <IconButton
                    icon={RefreshCw}
                    label="Refresh"
                    className={classes('ml-auto', diff.isFetching && '*:animate-spin')}
                    onClick={() => diff.refetch()}
                  />
                  <div className="max-md:hidden">
                    <Tabs label="Layout" tabs={LAYOUTS} value={layout} onChange={setLayout} />
                  </div>
                </div>
                {files.map((file, index) => (
                  <FileChange key={file.path} file={file} split={layout === 'split'} early={index < OPEN.files} />
                ))}
                {moreFiles > 0 && <Callout>Not shown: {plural(moreFiles, 'more file')}.</Callout>}
              </>
            )
          }
        </Loaded>
      </div>
    </div>
  );
}
