// The parts of DSH that the plugin uses. It may not depend on DSH's packages, so they are described here.

interface ImageRef {
  attachmentId: string
  mediaType: string
  bytes: number
  width: number
  height: number
  name?: string
  /** Only where DSH scaled the image to store it. */
  originalDimensions?: Size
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
  listConfigurableProviders?(): { provider: string; settingsNs: string; settingsPath: string[]; declared?: boolean }[]
  listModels(provider: string): Promise<ModelInfo[]>
  adapterStream?(request: ModelRequest, ...rest: unknown[]): AsyncIterable<Chunk>
  imageRequestTarget?(provider: string, model: string, image: Size & { bytes: number }): ImageTarget | undefined
  registerAdapter(providers: string[], adapter: object): () => void
}

/** What an adapter would make of an image. After DSH 0.2.1, two other limits take the place of `maxBytes`. */
type ImageTarget = Size & { maxBytes?: number; maxImageBytes?: number; imageTargetBytes?: number }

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
  arguments?: Record<string, unknown>
  /** Set for a call from inside a program. */
  parent?: unknown
  signal: AbortSignal
  agent?: { session: Session }
}
type ToolResult = { isError: boolean; content: Block[]; error?: { message: string } }
type ToolDecision = { kind: string; content?: Block[] }

interface Tool {
  name: string
  description: string
  parameters: object
  output: { schema: object } & Record<'render' | 'presentationMeta', (args: unknown, value: ToolValue) => unknown>
  isConcurrencySafe(): boolean
  execute(args: Record<string, unknown> | undefined, exec: Execution): Promise<ToolValue>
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
  tools: { register(tool: Tool): () => void; get(name: string, scope?: object): unknown }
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
  on(event: 'tools/execute', listener: (exec: Execution, next: () => Promise<ToolResult>) => unknown): unknown
  on(
    event: 'tools/post-execute',
    listener: (exec: Execution, result: ToolResult, next: () => Promise<ToolDecision>) => unknown,
  ): unknown
  on(event: string, listener: (...args: any[]) => unknown): unknown
}
