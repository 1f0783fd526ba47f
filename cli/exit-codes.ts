/** What a shell reports for a program that Ctrl-C ended. */
export const INTERRUPTED = 130;
