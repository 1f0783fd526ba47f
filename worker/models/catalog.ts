// From a name such as `deepseek/deepseek-v4-pro` to all that is needed to call it, by the tables and the configuration.
import { MINUTE_MS, SECOND_MS } from '../../base/clock.ts';
import { UserError } from '../../base/log.ts';
import { inlineCode } from '../../protocol/markdown.ts';
import { vendorOf } from '../../protocol/profiles.ts';
import { ACP } from '../acp/config.ts';
import type { ModelConfig } from './config.ts';
import { traitsOf } from './families.ts';
import type { Endpoint } from './provider.ts';
import { PRESET_NAMES, PRESETS, type Preset, type PresetName } from './vendors.ts';

const SILENCE_MS = 3 * MINUTE_MS;

interface Vendor extends Omit<Preset, 'prefix'> {
  apiKey?: string;
  /** The variable to set before it can be used. */
  missingKey?: string;
  /** It is the vendor itself, and not something that stands in for it. */
  direct: boolean;
}

/** An external agent can be chosen, but not called: it minds its own context, and chores need a model beside it. */
const AGENTS: Vendor = {
  format: 'chat',
  baseUrl: '',
  direct: false,
  missingKey: 'PATCHBAY_SMALL_MODEL',
  traits: { contextWindow: Number.MAX_SAFE_INTEGER },
};

/** The models that the configuration names. */
const namedIn = ({ model, smallModel, fallbacks, models }: ModelConfig) => [
  model,
  ...(smallModel ? [smallModel] : []),
  ...fallbacks,
  ...Object.keys(models),
];

function builtIn(config: ModelConfig, name: PresetName): Vendor {
  const preset: Preset = PRESETS[name];
  const { apiKey, baseUrl } = config[name];
  const direct = !baseUrl || new URL(baseUrl).host === new URL(preset.baseUrl).host;
  // A port on this machine is tried only if the operator has asked for that.
  const keyless = preset.local ? baseUrl || namedIn(config).some((model) => vendorOf(model) === name) : !direct;
  const missingKey = apiKey || keyless ? undefined : `${preset.prefix}_${preset.local ? 'BASE_URL' : 'API_KEY'}`;
  const vendor = { ...preset, apiKey, baseUrl: baseUrl ?? preset.baseUrl, direct, missingKey };
  if (name !== 'openai') return vendor;
  // Most of OpenAI's imitators speak only chat completions, and have models of their own.
  const format = config.openai.format ?? (direct ? 'responses' : 'chat');
  return { ...vendor, format, models: format === 'responses' || direct ? preset.models : [] };
}

export class Catalog {
  readonly #config: ModelConfig;
  readonly #vendors: Map<string, Vendor>;
  readonly #endpoints = new Map<string, Endpoint>();

  /** Throws a `UserError` if the configuration names a model of no known vendor. */
  constructor(config: ModelConfig) {
    this.#config = config;
    this.#vendors = new Map(PRESET_NAMES.map((name) => [name, builtIn(config, name)]));
    for (const [name, { like, format, ...access }] of Object.entries(config.providers)) {
      const { models, pricedAs, ...preset }: Partial<Preset> = like ? PRESETS[like] : {};
      this.#vendors.set(name, { ...preset, ...access, format: format ?? preset.format ?? 'chat', direct: false });
    }
    this.#vendors.set(ACP, AGENTS);
    for (const name of namedIn(config)) this.#vendor(name);
  }

  get reachableVendors(): string[] {
    return [...this.#vendors].filter(([, { missingKey }]) => !missingKey).map(([name]) => name);
  }

  /** For the picker. */
  get suggestions(): string[] {
    const presets = [...this.#vendors].flatMap(([name, { models = [] }]) => models.map((id) => `${name}/${id}`));
    const agents = Object.keys(this.#config.agents).map((name) => `${ACP}/${name}`);
    const names = new Set([...namedIn(this.#config), ...agents, ...presets]);
    return [...names].filter((name) => vendorOf(name) === ACP || this.canReach(name));
  }

  canReach(name: string): boolean {
    const vendor = this.#vendors.get(vendorOf(name));
    return vendor !== undefined && !vendor.missingKey;
  }

  /** The variable that must be set before this model can be used, if any. */
  missingKey(name: string): string | undefined {
    return this.#vendor(name).missingKey;
  }

  /** A cheap model of the same vendor, where one is sure to be there. */
  smallFor(name: string): string | undefined {
    const { direct, small } = this.#vendor(name);
    return direct && small ? `${vendorOf(name)}/${small}` : undefined;
  }

  endpoint(name: string): Endpoint {
    const endpoint = this.#endpoints.get(name) ?? this.#workOut(name);
    this.#endpoints.set(name, endpoint);
    return endpoint;
  }

  #workOut(name: string): Endpoint {
    const config = this.#config;
    const { apiKey = 'none', silenceMs = SILENCE_MS, ...vendor } = this.#vendor(name);
    const model = name.slice(name.indexOf('/') + 1);
    const { price, progressUpdates, ...family } = traitsOf(model);
    const traits = {
      ...family,
      // The table's prices are the makers' own.
      price: vendor.pricedAs === 'anthropic' || vendor.pricedAs === 'openai' ? price : undefined,
      // A proxy may not pass the beta's header on.
      progressUpdates: vendor.direct && progressUpdates,
      ...vendor.traits,
      ...(name === config.model &&
        vendorOf(name) !== ACP &&
        config.contextWindow && { contextWindow: config.contextWindow }),
      ...config.models[name],
      body: { ...vendor.traits?.body, ...config.models[name]?.body },
    };
    const chosenSilenceMs = config.modelSilenceSeconds && config.modelSilenceSeconds * SECOND_MS;
    return { ...vendor, model, apiKey, traits, silenceMs: chosenSilenceMs ?? silenceMs };
  }

  #vendor(name: string): Vendor {
    const vendor = this.#vendors.get(vendorOf(name));
    if (vendor) return vendor;
    throw new UserError(
      `The model ${inlineCode(name)} has no provider. Use one of ${[...this.#vendors.keys()].join(', ')}, or add it under \`providers\` in the worker’s config.yaml.`,
    );
  }
}
