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

interface RouteSettings {
  baseURL?: string
  apiKeyEnv?: string
  headers?: Record<string, string>
  streamIdleTimeoutMs?: number
  maxRequestImageBytes?: number
  maxInlineRequestImageBytes?: number
  requestImagePixelBudget?: number
  requestImageMaxBytes?: number
  models?: { id: string; imagePixelBudget?: number | 'low'; imageMaxBytes?: number }[]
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
  fiber?: { entry?: { options: { id?: string; name?: string } } }
}

/** With neither source nor value when the variable is not set. */
interface Key {
  variable: string
  source?: string
  value?: string
}

/** Why a look would fail before it reached the provider. */
type RouteProblem =
  | 'CHOICES_DAMAGED' // or written by a newer dsh-patcher
  | 'NOT_CHOSEN' // nothing is stored, and the chat is not on one of DeepSeek's own providers
  | 'NO_PROVIDER'
  | 'NO_MODEL'
  | 'NO_IMAGE_INPUT'
  | 'NO_KEY' // the route's key is not set, or it names none and DSH has no other credential for it
  | 'SIGNED_OUT' // of DeepSeek's account

/** `afresh` runs the probe again. `modelGets` is what became of the probe's image on a text-only model. */
type CheckPaste = (afresh: boolean) => Promise<{
  on: boolean
  offered: boolean
  patched: boolean
  admitted: boolean
  modelGets: 'pointer' | 'placeholder' | 'nothing' | 'image'
}>
