import { select } from '@clack/prompts';
import { PRESET_NAMES, PRESETS, type Preset, type PresetName } from '../../worker/models/vendors.ts';
import { modelCheck } from '../doctor/models.ts';
import { agrees, answer, askSecret, askText, type Step } from './dialogue.ts';
import type { Draft, Values } from './draft.ts';

const LABELS: Partial<Record<PresetName, string>> = {
  anthropic: 'Anthropic (Claude)',
  openai: 'OpenAI (GPT)',
  deepseek: 'DeepSeek',
  glm: 'Z.ai (GLM)',
  kimi: 'Moonshot (Kimi)',
  minimax: 'MiniMax',
  qwen: 'Alibaba (Qwen)',
  mimo: 'Xiaomi (MiMo)',
  gemini: 'Google (Gemini)',
  openrouter: 'OpenRouter',
  ollama: 'Ollama, on this machine',
  llamacpp: 'llama.cpp, on this machine',
};
const OTHER = 'other';

async function askModel(vendor: PresetName, models: string[] = []): Promise<Values> {
  const options = [...models.map((value) => ({ value })), { value: OTHER, label: 'Another' }];
  const picked = models.length > 0 ? await answer(select({ message: 'Which model?', options })) : OTHER;
  const model = picked === OTHER ? await askText('The model’s name, as the provider spells it') : picked;
  return { PATCHBAY_MODEL: `${vendor}/${model}` };
}

/** An address that is already set is shown first, since the key will go there. */
async function askAccess(draft: Draft, vendor: PresetName): Promise<Values> {
  const { prefix, baseUrl: usualUrl, local }: Preset = PRESETS[vendor];
  const { baseUrl } = (await draft.setup()).config[vendor];
  const [urlName, keyName] = [`${prefix}_BASE_URL`, `${prefix}_API_KEY`];
  if (local) return { [urlName]: await askText('Its address', baseUrl ?? usualUrl) };
  const { host } = new URL(baseUrl ?? usualUrl);
  const keepsUrl =
    host === new URL(usualUrl).host || (await agrees(`${urlName} leads to ${host}. Send requests there?`));
  return {
    ...(baseUrl && { [urlName]: keepsUrl ? baseUrl : usualUrl }),
    [keyName]: await askSecret(draft, keyName, 'Paste your API key'),
  };
}

async function ask(draft: Draft): Promise<Values> {
  const { config } = await draft.setup();
  const vendor = await answer(
    select<PresetName | typeof OTHER>({
      message: 'Whose models will you use?',
      initialValue: PRESET_NAMES.find((name) => config[name].apiKey),
      options: [
        ...PRESET_NAMES.map((value) => ({ value, label: LABELS[value] ?? value })),
        { value: OTHER, label: 'Another server with OpenAI’s API' },
      ],
    }),
  );
  if (vendor !== OTHER) {
    const { models }: Preset = PRESETS[vendor];
    return { ...(await askAccess(draft, vendor)), ...(await askModel(vendor, models)) };
  }
  return {
    OPENAI_BASE_URL: await askText('Its address, such as https://llm.example.com/v1'),
    OPENAI_API_KEY: await askSecret(draft, 'OPENAI_API_KEY', 'Paste its API key, if it has one', 'none'),
    ...(await askModel('openai')),
  };
}

export const modelStep: Step = { ask, doing: 'Asking the model for one word', checks: (setup) => [modelCheck(setup)] };
