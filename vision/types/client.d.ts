// The parts of DSH that lib/page/ uses, and what its browser and server sides exchange.

type ReactNode = import('react').ReactNode
type Word = keyof typeof import('../lib/page/browser/words.js').WORDS
type RequireFromDsh = <Name extends keyof PageModules>(name: Name) => PageModules[Name]

interface PageModules {
  react: typeof import('react')
  '@deepseek-ai/dsh-client-ui-primitives': {
    DisclosureRow: import('react').FC<Record<string, unknown>>
    writeClipboard(text: string): Promise<boolean>
  }
}

interface Window {
  __ModuleLoader__: {
    load(module: { id: string; factory(requireFromDsh: RequireFromDsh): { apply(ctx: PageContext): void } }): void
  }
}

interface SlotEntry {
  options: { id?: string; label(): string }
  store?: { create(): { actions?: { openSection?(id: string): void } } }
}

type RpcResult = { ok: true; value: unknown } | { ok: false; error: { message: string } }
type SelectionStore = { subscribe(listener: () => void): () => void; getSnapshot(): { current: Route | null } }

interface PageContext {
  root: PageContext
  slots: {
    inject(slot: string, register: () => unknown): () => void
    register(entry: object, view: Function): () => void
    entries(slot: string): SlotEntry[]
  }
  locale: { register(namespace: string, words: object): () => void; bind(namespace: string): (word: Word) => string }
  get(service: 'connection'): { rpc: { call(channel: string, method: string, payload: object): Promise<RpcResult> } }
  get(service: 'modelDirectories'): { directoryFor(sessionId: string): { store: SelectionStore } } | undefined
  inject(services: string[], apply: (ctx: PageContext) => void): unknown
  effect(start: () => () => void): unknown
}

interface Services {
  connection: { rpc?: { handle(channel: string, handler: Function, options: { authority: string }): unknown } }
  webServer: { port: number; register(route: object): () => void }
  sessionQuery: { readSession(id: string): Promise<{ events: NonNullable<Session['events']> }> }
}

interface Context {
  extend(services: Partial<Services>): Context
}

interface SessionProps {
  sessionId: string
  useSession<T>(select: (session: { running: boolean }) => T): T
}

/** A call, as DSH gives it to a card. Once it has ended it has a kind, and its arguments may be under `call`. */
interface CallBlock {
  callId: string
  argsRaw?: string
  kind?: string
  call?: { argsRaw: string } | null
  content?: Block[]
  isError?: boolean
  error?: { code: string }
  meta?: StoredMeta
}

interface CardCall {
  state: 'looking' | 'answered' | 'steppedAside' | 'stopped' | 'interrupted' | 'failed'
  args: Record<string, unknown>
  /** The images as the chat model named them. */
  names: string[]
  evidence: Evidence
}

/** The server's methods, and what each returns. */
interface PageMethods {
  chosen: PickerStatus
  routes: ImageRoutes
  pick: Partial<PickerAction>
  test: PickerAction
  list: { looks: (CallBlock | DescribedImage)[] }
  image: string
  unfinished: { evidence?: Evidence }
}

type PagePayload = Partial<Route & CallIdentity & { chat: Route; id: string }>
type ServerReply<Method extends keyof PageMethods> = { value?: PageMethods[Method]; failure?: PageFailure }
type PageFailure = { code: string; values?: object; ofLastLook?: boolean }
type DescribedImage = { image: ImageRef; description?: StoredDescription }
type NamedRoute = Route & { providerName: string; name: string }
type Provider = { id: string; name: string; problem?: RouteProblem; models: { id: string; name: string }[] }

/** A test or a pick, with what has come of it so far. */
interface PickerAction extends Partial<Omit<TestLook, 'failure'>> {
  /** The `state` of the status that it belongs to. */
  about: string | undefined
  hasEnded?: boolean
  failure?: PageFailure
  /** The one that was picked. */
  route?: NamedRoute
}

interface PickerStatus {
  /** Changes with the route, its settings, its key and its failure. There is none while the server does not answer. */
  state?: string
  route?: NamedRoute
  /** No choice is stored. */
  isDefault?: boolean
  /** The chat model, if DSH sends it the images itself. */
  seeingChat?: NamedRoute
  problems: PageFailure[]
}

interface ImageRoutes {
  providers: Provider[]
  /** Where a model is marked as taking images, on a release whose Models page cannot do it. */
  markInFile?: string
}
