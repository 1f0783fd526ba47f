import { CircleAlert, CircleCheck, X } from 'lucide-react';
import { createStore } from '../store.ts';
import { IconButton } from './button.tsx';

const SHOWN_MS = { good: 4000, bad: 12_000 };
const current = createStore<{ text: string; tone: 'good' | 'bad' } | undefined>(undefined);

export function toast(text: string, tone: 'good' | 'bad' = 'good') {
  const shown = { text, tone };
  current.set(shown);
  setTimeout(() => current.get() === shown && current.set(undefined), SHOWN_MS[tone]);
}

export function Toasts() {
  const shown = current.useValue();
  return (
    <output>
      {shown && (
        // As a popover it shows above an open dialog too.
        <div
          popover="manual"
          ref={(element) => void element?.togglePopover(true)}
          className="mx-auto mt-4 flex max-w-[min(32rem,100vw-2rem)] items-center gap-2.5 rounded-xl border bg-raised py-1 pr-1 pl-3.5 text-ink shadow-float"
        >
          {shown.tone === 'good' ? (
            <CircleCheck className="size-4 shrink-0 text-good" />
          ) : (
            <CircleAlert className="size-4 shrink-0 text-bad" />
          )}
          <span className="py-1 wrap-anywhere">{shown.text}</span>
          <IconButton icon={X} label="Dismiss" onClick={() => current.set(undefined)} />
        </div>
      )}
    </output>
  );
}
