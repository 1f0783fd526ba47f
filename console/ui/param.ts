import { useSearchParams } from 'wouter';

/** A piece of a page's state that lives in its address, so that a link brings it back. */
export function useParam(name: string, fallback = '') {
  const [params, setParams] = useSearchParams();
  function set(value: string) {
    const next = new URLSearchParams(location.search);
    if (value === fallback) next.delete(name);
    else next.set(name, value);
    setParams(next, { replace: true });
  }
  return [params.get(name) ?? fallback, set] as const;
}
