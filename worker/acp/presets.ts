// The agents that need no configuration. None is a dependency: the operator installs those that they want.
import type { WorkerConfig } from '../config.ts';
import type { Environment } from '../process/environment.ts';

export interface Preset {
  command: string;
  args?: string[];
  /** Its package on npm. */
  install: string;
  /** The variable that signs it in. */
  signIn: string;
  hosts: string[];
  /** The mode in which it asks before it changes anything. */
  mode?: string;
  /** The way of signing in that uses the key in its environment. */
  authMethod?: string;
  env(config: WorkerConfig): Environment;
}

export const PRESETS: Record<string, Preset> = {
  claude: {
    command: 'claude-agent-acp',
    install: '@agentclientprotocol/claude-agent-acp',
    signIn: 'ANTHROPIC_API_KEY',
    hosts: ['api.anthropic.com'],
    mode: 'default',
    env: ({ anthropic }) => ({
      ANTHROPIC_API_KEY: anthropic.apiKey,
      ANTHROPIC_BASE_URL: anthropic.baseUrl,
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
    }),
  },
  codex: {
    command: 'codex-acp',
    install: '@agentclientprotocol/codex-acp',
    signIn: 'OPENAI_API_KEY',
    hosts: ['api.openai.com'],
    mode: 'read-only',
    authMethod: 'api-key',
    env: ({ openai }) => ({
      OPENAI_API_KEY: openai.apiKey,
      OPENAI_BASE_URL: openai.baseUrl,
      // It reads its address from its settings alone.
      CODEX_CONFIG: JSON.stringify({ openai_base_url: openai.baseUrl }),
      NO_BROWSER: '1',
    }),
  },
  gemini: {
    command: 'gemini',
    args: ['--acp'],
    install: '@google/gemini-cli',
    signIn: 'GEMINI_API_KEY',
    hosts: ['generativelanguage.googleapis.com'],
    mode: 'default',
    authMethod: 'gemini-api-key',
    env: ({ gemini }) => ({ GEMINI_API_KEY: gemini.apiKey }),
  },
  opencode: {
    command: 'opencode',
    args: ['acp'],
    install: 'opencode-ai',
    signIn: 'ANTHROPIC_API_KEY',
    hosts: ['api.anthropic.com'],
    env: ({ anthropic }) => ({
      ANTHROPIC_API_KEY: anthropic.apiKey,
      ANTHROPIC_BASE_URL: anthropic.baseUrl && `${anthropic.baseUrl.replace(/\/$/, '')}/v1`,
      // Left alone it asks for nothing, and may pick a free model of another vendor.
      OPENCODE_PERMISSION: JSON.stringify({ edit: 'ask', bash: 'ask', webfetch: 'ask' }),
      OPENCODE_CONFIG_CONTENT: JSON.stringify({ enabled_providers: ['anthropic'], share: 'disabled' }),
      OPENCODE_DISABLE_AUTOUPDATE: '1',
      OPENCODE_DISABLE_MODELS_FETCH: '1',
      OPENCODE_DISABLE_LSP_DOWNLOAD: '1',
    }),
  },
};
