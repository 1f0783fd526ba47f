import { ChevronDown, Search } from 'lucide-react';
import { type ComponentProps, type ReactNode, useEffect, useEffectEvent, useId, useState } from 'react';
import { classes } from './classes.ts';

interface Labelled {
  label: string;
  hint?: ReactNode;
}

type Ids = { id: string; 'aria-describedby': string | undefined };

function Field({ label, hint, children }: Labelled & { children(ids: Ids): ReactNode }) {
  const id = useId();
  return (
    <div className="flex min-w-0 flex-col gap-1.5">
      <label htmlFor={id} className="text-sm font-medium">
        {label}
      </label>
      {children({ id, 'aria-describedby': hint ? `${id}-hint` : undefined })}
      {hint && (
        <p id={`${id}-hint`} className="text-xs text-faint">
          {hint}
        </p>
      )}
    </div>
  );
}

type Typed<Tag extends 'input' | 'textarea'> = Labelled & ComponentProps<Tag> & { mono?: boolean };

/** Names, paths and commands are not for a phone to correct. */
const typing = (mono?: boolean) => ({
  className: classes('control', mono && 'font-mono'),
  autoComplete: 'off',
  ...(mono && { autoCapitalize: 'none', autoCorrect: 'off', spellCheck: false }),
});

export function TextField({ label, hint, mono, ...input }: Typed<'input'>) {
  return (
    <Field label={label} hint={hint}>
      {(ids) => <input {...typing(mono)} {...ids} {...input} />}
    </Field>
  );
}

export function TextArea({ label, hint, mono, ...input }: Typed<'textarea'>) {
  return (
    <Field label={label} hint={hint}>
      {(ids) => <textarea rows={4} {...typing(mono)} {...ids} {...input} />}
    </Field>
  );
}

type SelectProps = ComponentProps<'select'> & { options: readonly (string | { value: string; label: string })[] };

/** For a filter. Give it an `aria-label`. */
export function Select({ options, className, ...select }: SelectProps) {
  return (
    <div className={classes('relative min-w-0', className)}>
      <select className="control appearance-none truncate pr-8" {...select}>
        {options.map((option) => {
          const { value, label } = typeof option === 'string' ? { value: option, label: option } : option;
          return (
            <option key={value} value={value}>
              {label}
            </option>
          );
        })}
      </select>
      <ChevronDown className="pointer-events-none absolute inset-y-0 right-2.5 my-auto size-4 text-faint" />
    </div>
  );
}

export function SelectField({ label, hint, ...select }: Labelled & SelectProps) {
  return (
    <Field label={label} hint={hint}>
      {(ids) => <Select {...ids} {...select} />}
    </Field>
  );
}

export function Checkbox({ label, hint, ...input }: Labelled & ComponentProps<'input'>) {
  return (
    <label className="flex items-start gap-2.5">
      <input type="checkbox" className="mt-0.75 size-4 shrink-0 accent-accent" {...input} />
      <span>
        <span className="font-medium">{label}</span>
        {hint && <span className="block text-xs text-faint">{hint}</span>}
      </span>
    </label>
  );
}

const TYPING_PAUSE_MS = 200;

/** Reports what was typed once the typing pauses. The `/` key goes to it. */
export function SearchField({
  label,
  value,
  onSearch,
}: {
  label: string;
  value: string;
  onSearch(text: string): void;
}) {
  const [typed, setTyped] = useState<string>();
  const report = useEffectEvent(onSearch);
  useEffect(() => {
    if (typed === undefined) return;
    const timer = setTimeout(() => {
      report(typed);
      setTyped(undefined);
    }, TYPING_PAUSE_MS);
    return () => clearTimeout(timer);
  }, [typed]);
  return (
    <div className="relative min-w-48 flex-1">
      <Search className="pointer-events-none absolute inset-y-0 left-3 my-auto size-4 text-faint" />
      <input
        type="search"
        aria-label={label}
        placeholder={label}
        className="control pl-9"
        value={typed ?? value}
        onChange={(event) => setTyped(event.target.value)}
      />
    </div>
  );
}
