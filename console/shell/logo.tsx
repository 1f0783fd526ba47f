export function Logo() {
  return (
    <span className="inline-flex items-center gap-2.5 text-lg font-semibold tracking-tight">
      <span className="size-7 bg-[url(./icon.svg)] bg-contain" />
      Patchbay
    </span>
  );
}
