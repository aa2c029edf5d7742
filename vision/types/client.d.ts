// The parts of DSH's page that lib/page/browser/ uses, and what it exchanges with lib/page/server.js.

interface Window {
  __ModuleLoader__: { load(module: { id: string; factory(fromHost: (name: string) => any): object }): void }
}

interface PageReact {
  Fragment: unknown
  createElement(type: unknown, props?: object | null, ...children: unknown[]): unknown
  useState<T>(initial: T): [T, (value: T) => void]
  useRef<T>(initial: T): { current: T }
  useEffect(effect: () => void | (() => void), dependencies: unknown[]): void
  useLayoutEffect: PageReact['useEffect']
}

type Word = keyof typeof import('../lib/page/browser/words.js').WORDS
type Translate = (word: Word, values?: object) => string
type RpcResult = { ok: true; value: unknown } | { ok: false; error: { message: Word } }

/** It has one of the two. */
interface Reply {
  value?: any
  problem?: Word
}

interface SlotEntry {
  options: { id?: string; label(): string }
  store?: { create(): { actions?: { openSection?(id: string): void } } }
}

interface PageContext {
  slots: {
    inject(slot: string, register: () => unknown): unknown
    register(entry: object, view: Function): unknown
    entries(slot: string): SlotEntry[]
  }
  locale: { register(namespace: string, words: object): () => void; bind(namespace: string): Translate }
  get(service: 'connection'): { rpc: { call(channel: string, method: string, payload: object): Promise<RpcResult> } }
  inject(services: string[], apply: (ctx: PageContext) => void): unknown
  effect(start: () => () => void): unknown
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
  meta?: { deepseekVision?: Evidence }
}

/** What a card shows of a call. */
interface CardCall {
  state: 'looking' | 'answered' | 'steppedAside' | 'stopped' | 'failed'
  question: string
  /** What it was asked for, where it has no question. */
  task: 'describe' | 'measure' | 'asFile'
  evidence?: Evidence
  /** What the chat model was told, without a failure's last lines. */
  text: string
  code?: string
  said?: string
}

/** An image in describe mode. The description is empty while none is stored. */
interface Description {
  image: ImageRef
  description: string
}

type LoggedLook = CallBlock | Description

interface LookList {
  version: string
  looks?: LoggedLook[]
}

interface Route {
  provider: string
  model: string
}

interface ChosenRoute extends Route {
  providerName: string
  name: string
  problem?: RouteProblem | 'NOT_CHOSEN'
}

interface Provider {
  id: string
  name: string
  lacksKey: boolean
  models: { id: string; name: string }[]
}

interface ImageRoutes {
  providers: Provider[]
  /** Where a model is marked as taking images, on a release whose Models page cannot do it. */
  markInFile?: string
}
