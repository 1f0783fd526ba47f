/** The `aliveAt` of a turn that came from a backup. It is so long ago that the turn asks before it goes on. */
export const CUT_OFF_BY_RESTORE = new Date(0);
