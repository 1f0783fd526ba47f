import { LoaderCircle, type LucideIcon } from 'lucide-react';
import type { ComponentProps } from 'react';
import { Link } from 'wouter';
import { classes } from './classes.ts';

const LOOKS = {
  primary: 'bg-accent text-on-accent shadow-card hover:brightness-110',
  plain: 'border border-edge bg-raised shadow-card hover:bg-sunken',
  danger: 'border border-edge bg-raised text-bad shadow-card hover:bg-bad-wash',
  quiet: 'text-soft hover:bg-hover hover:text-ink',
};

interface Look {
  look?: keyof typeof LOOKS;
  icon?: LucideIcon;
  small?: boolean;
}

const BASE =
  'inline-flex shrink-0 items-center justify-center gap-1.5 rounded-lg font-medium whitespace-nowrap transition disabled:opacity-50';

const classesOf = ({ look = 'plain', small }: Look) =>
  classes(BASE, LOOKS[look], small ? 'h-9 px-2.5 text-sm md:h-7' : 'h-10 px-3.5 md:h-9');

type ButtonProps = Look & ComponentProps<'button'> & { busy?: boolean };

export function Button({ look, icon, small, busy, disabled, className, children, ...rest }: ButtonProps) {
  const Icon = busy ? LoaderCircle : icon;
  return (
    <button
      type="button"
      disabled={disabled || busy}
      className={classes(classesOf({ look, small }), className)}
      {...rest}
    >
      {Icon && <Icon className={classes('size-4', busy && 'animate-spin')} />}
      {children}
    </button>
  );
}

export function LinkButton({ icon: Icon, href, children, ...look }: Look & { href: string; children: string }) {
  return (
    <Link href={href} className={classesOf(look)}>
      {Icon && <Icon className="size-4" />}
      {children}
    </Link>
  );
}

type IconButtonProps = ComponentProps<'button'> & Pick<Look, 'look'> & { icon: LucideIcon; label: string };

export function IconButton({ icon: Icon, label, look = 'quiet', className, ...rest }: IconButtonProps) {
  return (
    <button
      type="button"
      aria-label={label}
      title={label}
      className={classes(BASE, LOOKS[look], 'size-10 md:size-8', className)}
      {...rest}
    >
      <Icon className="size-4" />
    </button>
  );
}
