// Turns the files that came with a message into what the model is given.
import { z } from 'zod';
import type { Redactor } from '../../base/redact.ts';
import { formatBytes, StoredFile } from '../../protocol/files.ts';
import { LIMITS } from '../../protocol/limits.ts';
import { inlineCode, literal, shorten } from '../../protocol/markdown.ts';
import type { Turn } from '../engine.ts';
import type { Extension, Parts } from '../extension.ts';
import { downloadIfStored } from '../files.ts';
import { State } from '../state.ts';
import { inspectImage } from '../tools/images.ts';
import { whyFetchFailed } from '../tools/web/http.ts';
import { restage, stage } from './staging.ts';
import { type Endpoint, endpointOf, transcribe } from './transcribe.ts';

/** What became of one file: `text` and `image` are for the model, and `reply` is for the sender. */
const Use = z.object({ text: z.string().optional(), image: StoredFile.optional(), reply: z.string().optional() });
type Use = z.infer<typeof Use>;

/** By file. A message may be expanded again after a wait or a crash, and nothing is paid for or said twice. */
const USED = new State('attachment', Use);

export const attachments = ({ config, redactor }: Parts): Extension => ({
  async expand(turn, { files = [] }, soFar) {
    if (files.length === 0) return soFar;
    const uses: Use[] = [];
    for (const file of files) {
      const earlier = USED.get(turn, file.id);
      const use = earlier ?? (await take(turn, file, endpointOf(config), redactor));
      if (!earlier) USED.set(turn, use, file.id);
      if (!earlier && use.reply) turn.record({ type: 'notice', user: use.reply });
      uses.push(use);
    }
    // With nothing to go on, the reasons are the whole answer.
    if (!soFar.text && uses.every(({ text }) => !text)) return { text: null };
    const lines = uses.map(({ text }) => text ?? '[An attachment could not be used. The user has been told why.]');
    const images = [...(soFar.images ?? []), ...uses.flatMap(({ image }) => image ?? [])];
    return { text: `${soFar.text}\n\n${lines.join('\n')}`.trim(), images: images.length > 0 ? images : undefined };
  },
  beforeStep: restage,
});

async function take(turn: Turn, file: StoredFile, endpoint: Endpoint | undefined, redactor: Redactor): Promise<Use> {
  const name = inlineCode(shorten(file.name, 80));
  const content = await downloadIfStored(turn, file);
  if (!content) return { reply: `I no longer have ${name}. Send it again.` };
  if (content.length === 0) return { reply: `${name} is empty.` };
  if (file.voice) return listen(turn, file, content, endpoint, redactor);

  const about = `Attached: ${await stage(turn, file, content)} (${formatBytes(content.length)})`;
  const image = await inspectImage(content);
  if (image && 'mediaType' in image) return { text: `[${about}, shown to you]`, image: { ...file, ...image } };
  // An SVG is text, which the agent can read.
  const isPicture = file.mediaType.startsWith('image/') && !file.mediaType.includes('svg');
  const problem = image?.problem ?? (isPicture && 'it is not a PNG, JPEG, GIF or WebP image');
  if (problem)
    return {
      text: `[${about}. It cannot be shown to you: ${problem}]`,
      reply: `I cannot look at ${name}: ${problem}. A screenshot of it should work.`,
    };
  const reply = turn.profile.textOnly ? `I cannot open ${name} without tools. Paste its text instead.` : undefined;
  return { text: `[${about}]`, reply };
}

async function listen(
  turn: Turn,
  file: StoredFile,
  audio: Buffer,
  endpoint: Endpoint | undefined,
  redactor: Redactor,
): Promise<Use> {
  if (!endpoint)
    return {
      reply:
        'I cannot listen to voice notes until the worker has `OPENAI_API_KEY` or `PATCHBAY_TRANSCRIPTION_BASE_URL`. Type it for now.',
    };
  turn.live.doing('Listening to your voice note');
  try {
    const words = shorten(redactor.text(await transcribe(endpoint, file, audio, turn.signal)), LIMITS.quotedChars);
    if (!words) return { reply: 'I heard no words in that voice note.' };
    return { text: `[Voice note, transcribed] ${words}`, reply: `🎤 “${literal(words)}”` };
  } catch (error) {
    turn.signal.throwIfAborted();
    const cause = inlineCode(shorten(redactor.text(whyFetchFailed(error)), 300));
    return { reply: `I could not transcribe that voice note: ${cause}. Send it again, or type it.` };
  }
}
