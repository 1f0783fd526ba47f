import { ArrowUp, LoaderCircle, Paperclip, Square, X } from 'lucide-react';
import { type KeyboardEvent, type ReactNode, useRef, useState } from 'react';
import { formatBytes } from '../../../protocol/files.ts';
import { LIMITS } from '../../../protocol/limits.ts';
import { IconButton } from '../../ui/button.tsx';
import { toast } from '../../ui/toast.tsx';
import { type Draft, newKey } from './exchange.ts';

interface ComposerProps {
  /** Names the draft, which is kept while the tab is open. */
  id: string;
  placeholder: string;
  /** If it throws, the draft stays. */
  onSend(draft: Draft): Promise<void>;
  /** Given while there is a turn to stop. */
  onStop?(): void;
  children?: ReactNode;
}

/** On a touch screen, Enter makes a new line, and a keyboard that opens by itself hides the page. */
const hasKeyboard = () => matchMedia('(pointer: fine)').matches;

function problemWith(files: File[]): string | undefined {
  if (files.length > LIMITS.filesPerMessage) return `A message takes at most ${LIMITS.filesPerMessage} files.`;
  const large = files.find(({ size }) => size > LIMITS.fileBytes);
  return large && `${large.name} is over the limit of ${formatBytes(LIMITS.fileBytes)}.`;
}

function useDraft(id: string) {
  const name = `draft:${id}`;
  const [draft, setDraft] = useState<Draft>(() => ({
    key: newKey(),
    text: sessionStorage.getItem(name) ?? '',
    files: [],
  }));
  function change(part: Partial<Draft>) {
    setDraft((before) => ({ ...before, ...part, key: newKey() }));
    if (part.text !== undefined) sessionStorage.setItem(name, part.text.slice(0, LIMITS.messageChars));
  }
  return [draft, change] as const;
}

export function Composer({ id, placeholder, onSend, onStop, children }: ComposerProps) {
  const [draft, change] = useDraft(id);
  const [sending, setSending] = useState(false);
  const picker = useRef<HTMLInputElement>(null);
  const isEmpty = !draft.text.trim() && draft.files.length === 0;

  function attach(added: FileList | null) {
    const files = [...draft.files, ...(added ?? [])];
    const problem = problemWith(files);
    if (problem) toast(problem, 'bad');
    else change({ files });
  }

  async function send() {
    if (isEmpty || sending) return;
    setSending(true);
    try {
      await onSend(draft);
      change({ text: '', files: [] });
    } catch (error) {
      toast((error as Error).message, 'bad');
    }
    setSending(false);
  }

  function sendOnEnter(event: KeyboardEvent) {
    if (event.key !== 'Enter' || event.shiftKey || event.nativeEvent.isComposing) return;
    if (!hasKeyboard() && !event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    void send();
  }

  return (
    <form
      className="rounded-2xl border border-edge bg-raised shadow-card transition has-[textarea:focus]:border-accent/60 has-[textarea:focus]:ring-3 has-[textarea:focus]:ring-accent/10"
      onSubmit={(event) => {
        event.preventDefault();
        void send();
      }}
      onDragOver={(event) => event.preventDefault()}
      onDrop={(event) => {
        if (event.dataTransfer.files.length === 0) return;
        event.preventDefault();
        attach(event.dataTransfer.files);
      }}
    >
      <ul className="flex flex-wrap gap-1.5 px-3 pt-3 empty:hidden">
        {draft.files.map((file, index) => (
          // biome-ignore lint/suspicious/noArrayIndexKey: two files may be alike in every other way
          <li key={index} className="flex max-w-full items-center rounded-lg bg-hover pl-2.5 text-sm">
            <span className="truncate">{file.name}</span>
            <IconButton
              icon={X}
              label={`Remove ${file.name}`}
              onClick={() => change({ files: draft.files.toSpliced(index, 1) })}
            />
          </li>
        ))}
      </ul>
      <div className="flex flex-wrap items-end gap-1 p-1.5 md:p-2">
        <IconButton icon={Paperclip} label="Attach files" onClick={() => picker.current?.click()} />
        <input
          ref={picker}
          type="file"
          multiple
          hidden
          onChange={({ target }) => {
            attach(target.files);
            target.value = '';
          }}
        />
        <textarea
          aria-label="Message"
          // biome-ignore lint/a11y/noAutofocus: writing is what the page is for
          autoFocus={hasKeyboard()}
          rows={1}
          placeholder={placeholder}
          value={draft.text}
          readOnly={sending}
          onChange={(event) => change({ text: event.target.value })}
          onKeyDown={sendOnEnter}
          onPaste={({ clipboardData }) => clipboardData.files.length > 0 && attach(clipboardData.files)}
          className={`field-sizing-content max-h-[35dvh] min-w-0 resize-none py-2 text-lg outline-none placeholder:text-faint md:py-1 md:text-prose ${children ? '-order-1 min-h-20 w-full px-2' : 'flex-1'}`}
        />
        {children && <div className="min-w-0 flex-1">{children}</div>}
        {onStop && (
          <IconButton look="plain" icon={Square} label="Stop" className="*:size-3 *:fill-current" onClick={onStop} />
        )}
        <IconButton
          type="submit"
          look="primary"
          icon={sending ? LoaderCircle : ArrowUp}
          label="Send"
          className={sending ? '*:animate-spin' : undefined}
          disabled={isEmpty || sending}
        />
      </div>
    </form>
  );
}
