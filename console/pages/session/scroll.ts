import { useLayoutEffect, useRef } from 'react';

const NEAR_END_PX = 40;

/**
 * Keeps a scrolling box at its end as its content grows, until the reader scrolls up or unfolds something. When
 * `loadsEarlier` ends, what was on the screen stays there.
 */
export function useFollowEnd(loadsEarlier: boolean) {
  const ref = useRef<HTMLDivElement>(null);
  const place = useRef({ follows: true, top: 0, fromEnd: 0 }).current;

  useLayoutEffect(() => {
    const box = ref.current;
    if (!box) return;
    const measure = () => {
      place.fromEnd = box.scrollHeight - box.scrollTop;
      if (place.fromEnd - box.clientHeight < NEAR_END_PX) place.follows = true;
      else if (box.scrollTop < place.top) place.follows = false;
      place.top = box.scrollTop;
    };
    const sizes = new ResizeObserver(() => {
      if (place.follows) box.scrollTop = box.scrollHeight;
      measure();
    });
    for (const element of [box, ...box.children]) sizes.observe(element);
    box.onscroll = measure;
    box.onclick = ({ target }) => {
      if ((target as Element).closest('summary')) place.follows = false;
    };
    return () => sizes.disconnect();
  }, [place]);

  useLayoutEffect(() => {
    if (ref.current && !loadsEarlier) ref.current.scrollTop = ref.current.scrollHeight - place.fromEnd;
  }, [loadsEarlier, place]);

  function toEnd() {
    place.follows = true;
    ref.current?.scrollTo({ top: ref.current.scrollHeight });
  }
  return { ref, toEnd };
}
