// What a restart uses of DSH, and what the plugin and the command tell each other about one.

interface LoaderRow {
  options: { id: string; name: string }
  disabled: boolean
  /** The plugin's instance. A row whose code could not be imported has none. */
  fiber?: { state: number; _error?: unknown }
}
type AppBoot = { loadLayeredEnv?(program: string): void }
interface Services {
  loader: { entries(): Iterable<LoaderRow>; getTasks(): unknown[]; import(name: string): Promise<AppBoot> }
  agents: { list(): { status: string; session: Session }[] }
  agentPresets: {
    resolve(id?: string): Promise<{ id: string; path?: string; broken?: string }>
    roots?: object[]
    harnessBase?: string
  }
  pluginPackages: { packageOf(name: string, importer: string): { manifestPath: string } | undefined }
  agentDefaultModel: { currentSelection?(): Route | undefined }
  systemPrompt: { context(part: { name: string; order: number; text(): string }): void }
}

/** Part of the plugin's report. Rows are keyed by id. */
interface TurnFacts {
  /** Rows are still being loaded. */
  starting: boolean
  /** Services that a turn needs, and that are not there. */
  missing: string[]
  /** Why the default agent preset cannot open a conversation, if it cannot. */
  presetError: string
  /** The provider of the default chat model, when no adapter serves it. */
  unserved: string
  /** The plugin's name, for each row that runs. */
  running: Record<string, string>
  /** The error of each row that has one of its own. */
  failed: Record<string, string>
  /** Rows that wait for a service. */
  waiting: string[]
  /** The folder of each conversation that is in a turn, by its id. */
  busy: Record<string, string>
  port?: number
}

/** The user's real home, profile folder and default preset, and the plugins that are to be checked. */
type TrialConfig = {
  home: string
  profileUrl: string
  preset?: string
  /** A nested one is listed by its row, as in an include or an agent preset. */
  plugins: { row: string; name: string; isNested: boolean }[]
  hasHooks: boolean
  marker: string
}

/** Any process that can write to the home can make one, so nothing in it is trusted. */
type PluginRequest = Record<string, unknown>
