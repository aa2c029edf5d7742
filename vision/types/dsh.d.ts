// The parts of DSH that the plugin uses. It may not depend on DSH's packages, so they are described here.

interface ImageRef {
  attachmentId: string
  mediaType: string
  bytes: number
  width: number
  height: number
  name?: string
}
interface Block {
  type: string
  text?: string
  attachment?: ImageRef
  content?: Block[]
}
interface Message {
  id: string
  role: string
  source: object
  content: Block[]
}
interface ModelRequest {
  provider: string
  model: string
  messages: Message[]
  signal?: AbortSignal
  sessionId?: string
  maxTokens?: number
  reasoningEffort?: string
}
interface ModelInfo {
  provider: string
  id: string
  name: string
  inputModalities?: string[]
  defaultMaxTokens?: number
  reasoning?: { efforts: { id: string }[] }
}
interface Finish {
  kind: string
  failure?: { code: string; message: string }
}
interface Chunk {
  type: string
  text?: string
  reason?: Finish
}

interface Llm {
  stream(request: ModelRequest): AsyncIterable<Chunk>
  resolveModelInfo(provider: string, model: string, signal?: AbortSignal): Promise<ModelInfo>
  listProviders(): { id: string; name: string }[]
  listConfigurableProviders?(): { provider: string; settingsNs: string; settingsPath: string[] }[]
  listModels(provider: string): Promise<ModelInfo[]>
  registerAdapter(providers: string[], adapter: object): () => void
}

interface Session {
  id: string
  header: { cwd?: string; origin?: string; parentSession?: string }
  events?: { type: string; data: any }[]
  snapshotEvents?(): { type: string; data: any }[]
  deriveMessages(): Message[]
  requestHeader(): { config: { provider: string; model: string } } | undefined
}

interface Execution {
  name: string
  parent?: unknown
  signal: AbortSignal
  agent?: { session: Session }
}

/** DSH's attachment store. `readImageRequest` and `normalizationPolicy` came with the stores that scale. */
interface Attachments {
  imageLimits: { maxImageBytes: number; maxImageDimension?: number; maxImagePixels?: number }
  normalizationPolicy?: { maxDimension?: number; maxPixels?: number; maxBytes?: number }
  ctx: { fiber: { entry?: { options: { config?: object } } } }
  validateImage(image: Encoded): Promise<unknown>
  saveImage(image: Encoded): Promise<ImageRef>
  saveImages?(images: Encoded[]): Promise<ImageRef[]>
  readImage(ref: ImageRef, signal?: AbortSignal): Promise<{ data: Uint8Array }>
  readImageRequest?: unknown
}

/** The workspace's files, which may be on another machine. */
interface Files {
  resolve(path: string, options: { cwd?: string; signal?: AbortSignal }): Promise<object>
  stat(target: object, signal?: AbortSignal): Promise<{ size?: number } | undefined>
  listDir(target: object, signal?: AbortSignal): Promise<{ name: string }[]>
  readBytes(target: object, signal: AbortSignal, maxBytes: number): Promise<Uint8Array>
  processPathFromHostPath?(path: string): string | undefined
}

/** What `ctx.get` can name. A part adds the services that only it uses, by merging. */
interface Services {
  llm: Llm
  attachments: Attachments
  fs: Files
  tools: { register(tool: object): unknown; get(name: string, scope?: object): unknown }
  sessions: { get(id: unknown): Session | undefined }
  skills: { register(skill: object): unknown }
  workingDirectory: { ensure(agent: object, signal: AbortSignal): Promise<string> }
  sandboxPolicy: { resolve(of: { session: Session }): { mode: string; workspaceRoot: string } | undefined }
}

interface Context extends Pick<Services, 'llm' | 'tools' | 'attachments'> {
  baseUrl: string
  registry: { values(): Iterable<{ name?: string }> }
  get<Name extends keyof Services>(service: Name): Services[Name] | undefined
  inject(services: (keyof Services)[], apply: (ctx: Context) => void): unknown
  effect(start: () => () => void): unknown
  on(event: string, listener: (...args: any[]) => unknown): unknown
}
