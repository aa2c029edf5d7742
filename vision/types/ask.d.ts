// One request to the vision model, its failures, and the parts of DSH that only model/ and consent/ use.

interface Usage {
  inputTokens: number
  outputTokens: number
}

/** `images` holds the tiles of each image. With `once`, a temporary failure is not retried. */
interface Look {
  route: ModelInfo
  images: ImageRef[][]
  /** Makes the images to send if these are refused. Absent if they are small and whole already. */
  smaller?: () => Promise<{ images: ImageRef[][] }>
  prompt: string
  signal?: AbortSignal
  sessionId?: string
  once?: boolean
}

/** The images of a request, and notes on what was done to them. */
interface Fitted {
  images: ImageRef[][]
  notes: Note[]
  smaller?: () => Promise<Fitted>
}

/** The settings that a provider may refuse, and that we can change without asking the user. */
type Tuning = { maxTokens: number; reasoningEffort?: string }

/** What passed over HTTP during one request. It stays empty under an adapter that does not use fetch. */
interface Wire {
  provider: string
  origins: string[]
  secrets: string[]
  status?: number
  retryAfterSeconds?: number
  errorBody?: Buffer[]
  errorEvent?: string
  errorCode?: string
}

/** How one request ended. `answer` is without the model's reasoning; `thought` says whether there was any. */
interface ModelReply {
  answer: string
  thought: boolean
  finish?: Finish
  usage?: Usage
  wire: Wire
}

/** The values of a failed request to a vision model. */
interface RequestFailure {
  provider: string
  model: string
  /** The route's scheme and host, if it declares them, and whether they are on this machine or a private network. */
  address?: string
  local?: boolean
  /** The provider's own message with no key in it, the HTTP status, and the code in the provider's error. */
  said?: string
  status?: number
  providerCode?: string
  retryAfterSeconds?: number
}

/** The failures that model/ and consent/ raise: each code, and its values. model/advice.js words them. */
interface ModelFailures extends Record<PlainRequestCode, RequestFailure> {
  NO_ROUTE:
    | { cause: 'NOT_CHOSEN' | 'CHOICES_DAMAGED' }
    /** `wanted` takes no images, or does not exist. `offered` are the provider/model names that could be meant. */
    | { cause: 'NO_MODEL' | 'AMBIGUOUS'; wanted: string; offered: string[] }
  /** `target` is the origin of a private address, or the name of a Windows computer. */
  NOT_APPROVED: ({ cause: 'PROVIDER' } & Route) | { cause: 'ADDRESS' | 'COMPUTER'; target: string }
  MISSING_CREDENTIAL: RequestFailure & { cause?: 'SIGNED_OUT' }
  /**
   * With the cause DSH, the request was never sent, and `said` is DSH's message. With none, the route is at fault.
   * With the others, the images are or may be, and `images` is how many the request held.
   */
  REJECTED: RequestFailure & { cause?: 'DSH' | 'TOO_BIG' | 'CONTENT' | 'UNEXPLAINED'; images?: number }
  /** `errorCode` is Node's, such as ECONNREFUSED. With the cause PROXY, a proxy is set and DSH did not use it. */
  UNREACHABLE: RequestFailure & { errorCode?: string; cause?: 'PROXY' }
  TIMEOUT: RequestFailure & { seconds: number }
  /** `partial` is the answer so far. With the cause THINKING, the model spent the whole limit before it began. */
  TRUNCATED: RequestFailure & { maxTokens: number; partial: string; cause?: 'THINKING' }
  ABORTED: object
}
type PlainRequestCode =
  'INVALID_CREDENTIAL' | 'AUTH' | 'FORBIDDEN' | 'QUOTA' | 'RATE_LIMIT' | 'SERVER' | 'EMPTY_RESPONSE'

/** The stream ended with no finish reason. */
type ModelNote = { code: 'MAY_BE_CUT_OFF' }

/** A test look has `reading` and `right` if the model answered, and `failure` if not. */
interface TestLook extends Route {
  number: string
  durationMs: number
  reading?: string
  right?: boolean
  failure?: FailureData
}

/** What describe mode stores for an image. */
interface StoredDescription {
  text: string
  /** The model reached its output limit. */
  cutOff: boolean
  /** The stream ended with no finish reason. */
  mayBeCutOff?: boolean
}

interface Chunk {
  usage?: Usage & { cacheReadTokens?: number; cacheWriteTokens?: number }
}
interface Llm {
  adapters?: Map<string, { adapter: { files?: object; config?: object } }>
  providerRetryPolicy(provider: string): { maxRetries?: number; initialDelayMs: number; maxDelayMs: number }
}
interface Execution {
  callId?: string
}
interface Services {
  approval: { request(request: ApprovalRequest): Promise<'allowed-once' | 'rejected' | 'cancelled' | 'unavailable'> }
}
interface ApprovalRequest extends Pick<Execution, 'agent' | 'callId' | 'signal'> {
  toolName: string
  reason: string
  displayReason: { en: string; zh: string }
}
