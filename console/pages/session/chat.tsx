import { useEffect, useMemo } from 'react';
import { Redirect } from 'wouter';
import { PendingApproval } from '../../../protocol/api/approvals.ts';
import { pathOf, withQuery } from '../../../protocol/api/paths.ts';
import type { SessionSummary } from '../../../protocol/api/sessions.ts';
import type { TranscriptItem } from '../../../protocol/api/transcript.ts';
import { isActive } from '../../../protocol/events.ts';
import { send } from '../../api/client.ts';
import { act, useList } from '../../api/hooks.ts';
import { useIsVisible } from '../../api/live.ts';
import { Choices, OpenApproval } from '../../transcript/ask.tsx';
import { Files } from '../../transcript/files.tsx';
import { Answer, Bubble, Notice } from '../../transcript/item.tsx';
import { Thinking } from '../../transcript/step.tsx';
import { Transcript, useTranscript } from '../../transcript/transcript.tsx';
import { Status } from '../../ui/badge.tsx';
import { Composer } from './composer.tsx';
import { type Extra, exchangeOf } from './exchange.ts';
import { isStale, missingFrom } from './overlay.ts';
import { useFollowEnd } from './scroll.ts';

function ExtraView({ extra }: { extra: Extra }) {
  if (extra.type === 'sent') return <Bubble text={extra.text} caption="Sent" />;
  return (
    <>
      {extra.markdown && <Notice markdown={extra.markdown} failed={extra.type === 'error'} />}
      {extra.file && <Files files={[extra.file]} />}
    </>
  );
}

/** Keeps the session's exchange listening for as long as there is something to hear. */
function useExchange({ id, status }: SessionSummary, lastItemId: string | undefined) {
  const exchange = exchangeOf(id);
  const state = exchange.state.useValue();
  const visible = useIsVisible();
  const working = status === 'queued' || status === 'running';
  exchange.lastItemId = lastItemId;
  useEffect(() => {
    if (!visible) exchange.leave();
    else if ((working || state.unfinished) && !state.streaming) exchange.follow();
  }, [exchange, visible, working, state.unfinished, state.streaming]);
  useEffect(() => () => exchange.leave(), [exchange]);
  return { exchange, working, ...state };
}

export function Chat({ session }: { session: SessionSummary }) {
  const { id, status } = session;
  const transcript = useTranscript(pathOf`sessions/${id}`);
  const items = transcript.data ?? [];
  const [approval] = useList(withQuery('approvals', { sessionId: id }), PendingApproval).data ?? [];
  const { exchange, working, extras, preview, movedTo } = useExchange(session, items.at(-1)?.id);
  const scroller = useFollowEnd(transcript.isFetchingNextPage);
  const shown = useMemo(() => missingFrom(transcript.data ?? [], extras), [transcript.data, extras]);
  if (movedTo) return <Redirect to={`/sessions/${movedTo}`} />;

  const extrasAfter = (item?: TranscriptItem) =>
    shown.flatMap((extra) => (extra.afterItemId === item?.id ? <ExtraView key={extra.key} extra={extra} /> : []));
  const last = extras.at(-1);
  const offers = (last?.type !== 'sent' && last?.buttons) || [];
  const writes = working && !isStale(preview.text, 'assistant', items);
  const thinks = working && !isStale(preview.thinking, 'thinking', items);

  return (
    <>
      <div ref={scroller.ref} className="min-h-0 flex-1 overflow-y-auto">
        <Transcript
          query={transcript}
          status={status}
          after={extrasAfter}
          approval={approval && <OpenApproval key={approval.id} approval={approval} />}
        >
          {thinks && <Thinking live={!writes} text={preview.thinking} />}
          <div aria-busy>{writes && <Answer markdown={preview.text} />}</div>
          {working && !writes && !thinks && (
            <p className="flex h-8 items-center overflow-clip">
              <Status tone="accent" pulses>
                {status === 'queued' ? 'Waiting for a worker' : preview.activity || 'Working'}
              </Status>
            </p>
          )}
          {offers.length > 0 && (
            <div className="mt-2">
              <Choices small buttons={offers} press={({ action }) => exchange.press(action)} />
            </div>
          )}
        </Transcript>
      </div>

      <div className="mx-auto w-full max-w-3xl px-2 pb-[max(0.5rem,env(safe-area-inset-bottom))] md:px-6 md:pb-5">
        <Composer
          id={id}
          placeholder={working ? 'Steer the agent…' : 'Reply, or /help'}
          onSend={async (draft) => {
            await exchange.say(draft);
            scroller.toEnd();
          }}
          onStop={isActive(status) ? () => act(() => send('POST', pathOf`chat/${id}/abort`)) : undefined}
        />
      </div>
    </>
  );
}
