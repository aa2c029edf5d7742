// One request to the vision route, and the parts of DSH that only it uses.

interface Usage {
  inputTokens: number
  outputTokens: number
}

/** What a look asks for. With `once`, a passing failure is not tried again. */
interface Look {
  route: ModelInfo
  images: ImageRef[][]
  prompt: string
  signal?: AbortSignal
  sessionId?: string
  once?: boolean
}

/** The settings that a provider may refuse, and that we can change without the user. */
interface Tuning {
  maxTokens: number
  reasoningEffort?: string
}

/** What passed over HTTP during one request. It stays empty under an adapter that does not use fetch. */
interface Wire {
  origins: string[]
  secrets: string[]
  status?: number
  retryAfterMs?: number
  errorBody?: Buffer[]
  connectionError?: string
}

/** How one request ended. */
interface Outcome {
  answer: string
  thought: boolean
  finish?: Finish
  usage?: Usage
  wire: Wire
}

/** Why a request gave no whole answer. */
interface Fault {
  code: string
  /** The same request may succeed later. */
  passing?: boolean
  /** The provider's message alone, and then with its status and code. Neither holds a key. */
  words?: string
  said?: string
  /** What we or DSH found, where the provider said nothing. */
  cause?: string
  retryAfterMs?: number
  bypassedProxy?: boolean
}

interface Chunk {
  usage?: Usage & { cacheReadTokens?: number; cacheWriteTokens?: number }
}

interface Llm {
  adapters?: Map<string, { adapter: { files?: object } }>
  providerRetryPolicy(provider: string): { maxRetries?: number; initialDelayMs: number; maxDelayMs: number }
}

interface Execution {
  callId?: string
}

/** What every failure of a request to a vision model says. */
interface RequestFailure {
  provider: string
  model: string
  /** The scheme and host of the route, if it declares an address. */
  address?: string
  /** The address is on this machine or on a private network. */
  local?: boolean
  /** The provider's own message, with no key in it. */
  said?: string
  /** The HTTP status, and the code in the provider's error. */
  status?: number
  providerCode?: string
  /** How long the provider asked us to wait. */
  retryAfterSeconds?: number
}

/** The failures that model/ and consent/ raise: each code, and its values. model/advice.js words them. */
interface ModelFailures {
  NO_ROUTE:
    | { cause: 'NOT_CHOSEN' | 'CHOICES_UNREADABLE' }
    /** `wanted` takes no images, or does not exist. `offered` are the provider/model names that could be meant. */
    | { cause: 'NO_MODEL' | 'AMBIGUOUS'; wanted: string; offered: string[] }
  NOT_APPROVED:
    | { cause: 'PROVIDER'; provider: string; model: string }
    /** `target` is the origin of a private address, or the name of a Windows computer. */
    | { cause: 'ADDRESS' | 'COMPUTER'; target: string }
  MISSING_CREDENTIAL: RequestFailure
  INVALID_CREDENTIAL: RequestFailure
  AUTH: RequestFailure
  FORBIDDEN: RequestFailure
  QUOTA: RequestFailure
  RATE_LIMIT: RequestFailure
  SERVER: RequestFailure
  EMPTY_RESPONSE: RequestFailure
  /** With the cause DSH, the request was never sent, and `said` is DSH's message. */
  REJECTED: RequestFailure & { cause?: 'DSH' | 'TOO_BIG' }
  /** `errorCode` is Node's, such as ECONNREFUSED. With the cause PROXY, a proxy is set and DSH did not use it. */
  UNREACHABLE: RequestFailure & { errorCode?: string; cause?: 'PROXY' }
  TIMEOUT: RequestFailure & { seconds: number }
  /** `partial` is the answer so far. With the cause THINKING, the model spent the whole limit before it began. */
  TRUNCATED: RequestFailure & { maxTokens: number; partial: string; cause?: 'THINKING' }
  ABORTED: object
}

type ModelFailure = { [Code in keyof ModelFailures]: { code: Code; values: ModelFailures[Code] } }[keyof ModelFailures]

/** The one note that model/ adds: the stream ended with no finish reason. */
type ModelNote = { code: 'MAY_BE_CUT_OFF' }

/** What a test look found. It has `reading` and `right` if the model answered, and `failure` if not. */
interface TestLook {
  /** The digits that were drawn. */
  number: string
  /** Empty if there is no route. */
  provider: string
  model: string
  durationMs: number
  reading?: string
  right?: boolean
  failure?: { code: string; values: object }
}

/** What describe mode has stored for an image. */
interface StoredDescription {
  text: string
  cutOff: boolean
}
