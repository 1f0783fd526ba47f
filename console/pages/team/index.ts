import type { Place } from '../../shell/place.ts';

export const TEAM_PLACES: Place[] = [];
