// Speech to text, through any server that speaks OpenAI's transcription API.
import { extname } from 'node:path';
import { z } from 'zod';
import { deadline, MINUTE_MS, pause, SECOND_MS } from '../../base/clock.ts';
import type { StoredFile } from '../../protocol/files.ts';
import { fromJson } from '../../protocol/settings.ts';
import type { WorkerConfig } from '../config.ts';
import { PRESETS } from '../models/vendors.ts';
import { bodyOf } from '../tools/web/http.ts';

const OPENAI_URL = PRESETS.openai.baseUrl;
const TRANSCRIBE_MS = 2 * MINUTE_MS;
const TRIES = 3;

/** Servers go by the name's ending, and some do not know Telegram's `.oga`. */
const ENDINGS: Record<string, string> = {
  'audio/ogg': '.ogg',
  'audio/mpeg': '.mp3',
  'audio/mp4': '.m4a',
  'audio/webm': '.webm',
  'audio/wav': '.wav',
  'video/mp4': '.mp4',
};

const Transcript = z.object({ text: z.string() });
const Refusal = z.object({ error: z.object({ message: z.string() }) });

export interface Endpoint {
  baseUrl: string;
  apiKey: string | undefined;
  model: string;
}

/** A key goes only to the server that it was set for. */
export function endpointOf({ transcription, openai }: WorkerConfig): Endpoint | undefined {
  const { baseUrl, apiKey, model } = transcription;
  if (baseUrl || apiKey) return { baseUrl: baseUrl ?? OPENAI_URL, apiKey, model };
  return openai.apiKey ? { baseUrl: openai.baseUrl ?? OPENAI_URL, apiKey: openai.apiKey, model } : undefined;
}

export async function transcribe(endpoint: Endpoint, file: StoredFile, audio: Buffer, stop: AbortSignal) {
  const { baseUrl, apiKey, model } = endpoint;
  const ending = ENDINGS[file.mediaType.split(';')[0] ?? ''] ?? extname(file.name).toLowerCase();
  const body = new FormData();
  body.set('model', model);
  body.set('file', new Blob([new Uint8Array(audio)], { type: file.mediaType }), `voice${ending}`);
  const headers: Record<string, string> = apiKey ? { authorization: `Bearer ${apiKey}` } : {};
  const signal = deadline(TRANSCRIBE_MS, stop);

  for (let tries = 1; ; tries++) {
    const url = `${baseUrl.replace(/\/+$/, '')}/audio/transcriptions`;
    const response = await fetch(url, { method: 'POST', headers, body, signal });
    const answer = fromJson(String(await bodyOf(response)));
    const { ok, status } = response;
    const transcript = ok ? Transcript.safeParse(answer).data : undefined;
    if (transcript) return transcript.text.trim();
    if (tries === TRIES || (status !== 429 && status < 500))
      throw new Error(Refusal.safeParse(answer).data?.error.message ?? `status ${status}, with no transcript`);
    await pause((tries * SECOND_MS) / 2, signal);
  }
}
