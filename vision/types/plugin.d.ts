// The route in force, and what the plugin and the command tell each other.

/** One profile's `<profile>.choices.json`. `Choices` in dsh_patcher/profile/stored.py is the same file. */
interface Choices {
  provider: string
  /** Empty when the plugin is to pick one. */
  model: string
  /** Whether the user named the model. Only one that they did not name may be replaced by another. */
  named: boolean
  /** The other providers that the chat model may send images to without asking. */
  allow: string[]
  python: string
  mode: string
  paste: boolean
  max_tokens: number
  timeout: number
  /** The file is there but cannot be used. No route is then in force, and paste is off. */
  damaged?: true
}

/** `provider` is empty when no route is in force. `model` is empty when the provider lists no image model. */
interface Route {
  provider: string
  model: string
}

/** Where DSH keeps a provider's settings. `declared` marks a custom route, which pi-ai's catalog does not know. */
interface DirectoryEntry {
  provider: string
  settingsNs: string
  settingsPath: string[]
  declared?: boolean
}

interface RouteSettings {
  baseURL?: string
  apiKeyEnv?: string
  headers?: Record<string, string>
  [option: string]: any
}

/** The adapter of dsh-llm-pi-ai. These members are not public, so each may be absent. */
interface PiAiAdapter {
  current?(): { models?: { checkAuth?(provider: string): Promise<object | undefined> } }
}

interface Services {
  settings: { documentPath?: string; describe(): { ns: string; value: object }[] }
  credentials: { resolve(variable: string): Promise<{ value: string; source: string } | undefined> }
}

interface Context {
  /** `entry` is the row that mounted the plugin. */
  fiber?: { entry?: { options: { id?: string } } }
}

/** With neither source nor value when the variable is not set. */
interface Key {
  variable: string
  source?: string
  value?: string
}

/** Why a look would fail before it reached the provider. */
type RouteProblem =
  /** The choices file is damaged, or was written by a newer dsh-patcher. */
  | 'CHOICES_DAMAGED'
  /** Nothing is stored, and the chat is not on one of DeepSeek's own providers. */
  | 'NOT_CHOSEN'
  | 'NO_PROVIDER'
  | 'NO_MODEL'
  | 'NO_IMAGE_INPUT'
  /** The route's key is not set, or it names none and DSH has no other credential for it. */
  | 'NO_KEY'
  /** The route is DeepSeek's account, and nobody is signed in. */
  | 'SIGNED_OUT'

/** What became of an image that was sent to a text-only model. */
interface Trial {
  looksTextOnly: boolean
  modelGets: 'pointer' | 'placeholder' | 'nothing' | 'image'
}

type CheckPaste = (
  afresh: boolean,
) => Promise<{ on: boolean; offered: boolean; patched: boolean; admitted: boolean; modelGets: Trial['modelGets'] }>
