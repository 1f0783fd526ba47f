import { type ComponentProps, useTransition } from 'react';
import { act } from '../api/hooks.ts';
import { Button } from './button.tsx';

type Props = ComponentProps<typeof Button> & { run(): Promise<unknown>; done?: string };

/** A button that makes a change, and spins until that is made. */
export function ActionButton({ run, done, ...button }: Props) {
  const [busy, start] = useTransition();
  // By the second click of a double click, another row's button may have moved under the pointer.
  return <Button busy={busy} onClick={({ detail: clicks }) => clicks < 2 && start(() => act(run, done))} {...button} />;
}
