import { fromEnv, wholeNumber } from '../../protocol/settings.ts';

const days = wholeNumber(1, 36_500);

export const HOUSEKEEPING_SETTINGS = {
  keepWorkspacesHours: fromEnv('PATCHBAY_KEEP_WORKSPACES_HOURS', wholeNumber(0, 876_000).default(72)),
  keepFilesDays: fromEnv('PATCHBAY_KEEP_FILES_DAYS', days.optional()),
  keepSessionsDays: fromEnv('PATCHBAY_KEEP_SESSIONS_DAYS', days.optional()),
  uploadsMb: fromEnv('PATCHBAY_UPLOADS_MB', wholeNumber(1, 1_000_000).default(1024)),
};
