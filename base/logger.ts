// Apart from log.ts, so that commands which log nothing do not load pino.
import { pino } from 'pino';
import type { Logger } from './log.ts';
import type { Redactor } from './redact.ts';

/** A JSON-lines logger that masks secrets in the finished line, wherever in an error they hid. */
export function createLogger(level: string, redactor: Redactor, write: (line: string) => void): Logger {
  return pino({ level, base: undefined }, { write: (line) => write(redactor.text(line)) });
}
