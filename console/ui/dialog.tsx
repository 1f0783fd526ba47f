import { useMutation } from '@tanstack/react-query';
import { X } from 'lucide-react';
import { type ReactNode, useId, useLayoutEffect, useRef } from 'react';
import { refreshAll } from '../api/hooks.ts';
import { createStore } from '../store.ts';
import { Callout } from './badge.tsx';
import { Button, IconButton } from './button.tsx';
import { classes } from './classes.ts';
import { CodeBlock } from './code.tsx';
import { toast } from './toast.tsx';

interface DialogProps {
  title: string;
  about?: ReactNode;
  wide?: boolean;
  /** It holds nothing to lose, so a tap beside it closes it. */
  casual?: boolean;
  onClose(): void;
  children?: ReactNode;
}

/** Open for as long as it is rendered. On a phone it is a sheet at the bottom of the screen. */
export function Dialog({ title, about, wide, casual, onClose, children }: DialogProps) {
  const dialog = useRef<HTMLDialogElement>(null);
  const titleId = useId();
  useLayoutEffect(() => {
    const element = dialog.current;
    element?.showModal();
    // Closing it before it leaves the page gives the focus back to whatever opened it.
    return () => element?.close();
  }, []);
  return (
    <dialog
      ref={dialog}
      aria-labelledby={titleId}
      onClose={onClose}
      closedby={casual ? 'any' : undefined}
      className={classes(
        'mx-auto mt-auto max-h-[90dvh] w-full max-w-none rounded-t-2xl border bg-raised p-5 text-left text-base font-normal whitespace-normal text-ink shadow-float backdrop:bg-scrim md:my-auto md:rounded-2xl md:p-6',
        wide ? 'md:max-w-2xl' : 'md:max-w-md',
      )}
    >
      <h2 id={titleId} className="pr-8 text-lg font-semibold tracking-tight wrap-anywhere">
        {title}
      </h2>
      {about && <div className="mt-1 text-soft">{about}</div>}
      <div className="mt-5 flex flex-col gap-4">{children}</div>
      <IconButton icon={X} label="Close" className="absolute top-3 right-3 md:top-5 md:right-4" onClick={onClose} />
    </dialog>
  );
}

/** What was entered, by each field's `name`. */
export interface Entered {
  /** Trimmed, and empty if nothing was typed. */
  text(name: string): string;
  checked(name: string): boolean;
}

interface FormProps {
  /** The words on its button. */
  submit: string;
  danger?: boolean;
  /** A toast, for when it has worked. */
  done?: string;
  /** If it throws, the form stays as it is and shows why. Otherwise everything on the page is fetched again. */
  onSubmit(entered: Entered): Promise<unknown>;
  /** Gives it a Cancel button, and is also called when it has worked. */
  onClose?(): void;
  children?: ReactNode;
}

export function Form({ submit, danger, done, onSubmit, onClose, children }: FormProps) {
  const { mutate, isPending, error } = useMutation({
    mutationFn: (data: FormData) =>
      onSubmit({ text: (name) => String(data.get(name) ?? '').trim(), checked: (name) => data.has(name) }),
    onSuccess() {
      void refreshAll();
      if (done) toast(done);
      onClose?.();
    },
  });
  return (
    <form
      className="flex flex-col gap-4"
      onSubmit={(event) => {
        event.preventDefault();
        mutate(new FormData(event.currentTarget));
      }}
    >
      {children}
      {error && <Callout tone="bad">{error.message}</Callout>}
      <div className="mt-1 flex justify-end gap-2 max-md:*:flex-1">
        {onClose && <Button onClick={onClose}>Cancel</Button>}
        <Button type="submit" look={danger ? 'danger' : 'primary'} busy={isPending}>
          {submit}
        </Button>
      </div>
    </form>
  );
}

const opened = createStore<{ key: number; dialog: ReactNode } | undefined>(undefined);
let openedCount = 0;

/** Shows a dialog from any handler, in place of the one that is open. */
export function openDialog(render: (close: () => void) => ReactNode) {
  const key = ++openedCount;
  opened.set({ key, dialog: render(() => opened.get()?.key === key && opened.set(undefined)) });
}

type FormDialogProps = Omit<DialogProps & FormProps, 'onClose'>;

export const openForm = ({ title, about, wide, ...form }: FormDialogProps, fields = form.children) =>
  openDialog((close) => (
    <Dialog title={title} about={about} wide={wide} onClose={close}>
      <Form {...form} onClose={close}>
        {fields}
      </Form>
    </Dialog>
  ));

/** Asks before something that cannot be undone. `about` says what will be lost. */
export const confirmThen = (props: FormDialogProps) => openForm({ danger: true, ...props });

export const showSecret = (title: string, about: ReactNode, secret: string) =>
  openDialog((close) => (
    <Dialog wide title={title} about={about} onClose={close}>
      <CodeBlock text={secret} />
      <Button look="primary" className="md:self-end" onClick={close}>
        Done
      </Button>
    </Dialog>
  ));

export function Dialogs() {
  const shown = opened.useValue();
  return shown && <div key={shown.key}>{shown.dialog}</div>;
}
