/** The items of a list as someone types it into a field or an option. */
export const commaList = (typed: string) => typed.split(/[\s,]+/).filter(Boolean);
