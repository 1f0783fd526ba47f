// How the API's clients spell a path.

export class MissingName extends Error {}

/** A tag for paths, which keeps each value within its own part: pathOf`repos/${name}`. */
export function pathOf(parts: TemplateStringsArray, ...values: (string | number)[]): string {
  // No escape keeps a URL from reading dots as folders.
  if (values.some((value) => /^\.{0,2}$/.test(String(value)))) throw new MissingName('A name or an id is missing.');
  return String.raw({ raw: parts }, ...values.map(encodeURIComponent));
}

export type Query = Record<string, string | number | boolean | undefined>;

/** An empty value is sent, for the gateway to refuse: left out, it would widen the request. */
export function withQuery(path: string, query: Query): string {
  const given = new URLSearchParams();
  for (const [name, value] of Object.entries(query)) if (value !== undefined) given.set(name, String(value));
  return given.size > 0 ? `${path}${path.includes('?') ? '&' : '?'}${given}` : path;
}
