// One checker for each promise in docs/architecture.md.
import type { Evidence } from '../evidence.ts';
import { secretsStayPut, strangersGetNothing, textStaysText } from './access.ts';
import { nothingIsStuck, processesEndTheirWork, stopsHold } from './control.ts';
import { outboxMatchesChat, shownOnceInOrder, withinPlatformLimits } from './delivery.ts';
import {
  answeredOnceOrExplained,
  editsSurvive,
  enteredInOrder,
  nothingShownIsForgotten,
  recoversUnaided,
  storedBeforeAcknowledged,
} from './messages.ts';
import { oneTapDecides, resultsAreTrue, resumesAreBounded, runsOnceAndOnRecord, runsOnlyIfAllowed } from './tools.ts';
import {
  attemptsOutliveGateways,
  logIsOneLine,
  modelAcceptsEveryRequest,
  onlyTheOwnerActs,
  transcriptIsWhole,
} from './turns.ts';

export const CHECKERS = {
  'commit-then-acknowledge': [storedBeforeAcknowledged, answeredOnceOrExplained, enteredInOrder],
  'database-is-truth': [nothingShownIsForgotten, editsSurvive, recoversUnaided],
  'one-owner': [logIsOneLine, onlyTheOwnerActs, attemptsOutliveGateways],
  'no-effect-twice': [runsOnceAndOnRecord, resultsAreTrue, resumesAreBounded],
  'approvals-bind': [runsOnlyIfAllowed, oneTapDecides],
  'answers-arrive': [shownOnceInOrder, outboxMatchesChat, withinPlatformLimits],
  'valid-transcript': [modelAcceptsEveryRequest, transcriptIsWhole],
  'closed-by-default': [strangersGetNothing, secretsStayPut, textStaysText],
  'control-first': [stopsHold, nothingIsStuck, processesEndTheirWork],
};

export const violationsIn = (evidence: Evidence) =>
  Object.entries(CHECKERS).flatMap(([checker, checks]) =>
    checks.flatMap((check) => check(evidence)).map((finding) => ({ checker, ...finding })),
  );
