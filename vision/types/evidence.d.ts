// What a call stores in the conversation's log, as `meta.deepseekVision`. It is plain JSON, and holds none of our
// sentences: tool/sentences.js words it for the chat model, and page/browser for the person.

/** A call that was answered, failed or was stopped. host/formats.js reads those of earlier releases into this form. */
interface Evidence {
  format: 3
  task: 'look' | 'measure' | 'asFile'
  /** Those that were found before the call ended. */
  images: EvidenceImage[]
  questions: string[]
  /** As provider/model. Empty if the call needed none, or ended before one was chosen. */
  model: string
  /** The vision model's own text. Empty if it gave none. */
  answer: string
  /** The answer to a structured call, parsed. */
  reading?: Reading
  notes: Note[]
  /** The chat model takes images, and was told to look itself: in the conversation, or with read_image on `paths`. */
  steppedAside?: { paths: string[] }
  /** Of a measure call with two images. It stands even if the question then failed. */
  comparison?: StoredComparison
  /** Of a measure call with one image. */
  colours?: MainColour[]
  /** A stopped call has the code ABORTED. */
  failure?: FailureData
  usage?: Usage
  durationMs?: number
  /** What 0.1.0 and 0.2.0 stored only as English text. */
  legacy?: {
    measurement?: string
    /** In the order of the measurement's numbered lines. */
    boxes?: Place[]
    failure?: { code?: string; text: string; said?: string }
  }
}

interface EvidenceImage {
  id: string
  label: string
  /** It is one of the conversation's own images. */
  attached: boolean
  /** The size that its pointer or file gives. Boxes and lengths are in these pixels, unless they say otherwise. */
  width?: number
  height?: number
  /** The size that the person pasted it at, if DSH scaled it. The card's numbers are in these, the given pixels. */
  given?: Size
  region?: Box
  /** The crop or tiles that the model got, or the crop that was measured. */
  shown?: ImageRef[]
  /** The whole image, perhaps smaller, of a call that measures or has a region. */
  preview?: ImageRef
  /** Where as_file wrote it. */
  file?: string
}

/** `scale` is between the pixels that were measured, which for a scaled paste are finer than `sizes`. */
interface StoredComparison extends Comparison {
  /** The second image's given pixels to one of the first's. */
  givenScale: number
  /** The most important ones. */
  differences: StoredDifference[]
  /** How many were found, with those that are not listed. */
  total: number
}

interface StoredDifference extends Difference {
  /** The same in given pixels, if DSH scaled a paste. A shift that 0.3.0 stored has a `step`, and no `by`. */
  asGiven?: Difference
  /** From the first and from the second image. */
  closeUps: ImageRef[]
  /** The box that each close-up shows, in given pixels. */
  cutAt?: Box[]
  /** If the vision model got these close-ups: it knew the first as "Image N", and the second as the next. */
  shownAs?: number
}

/** Something that was done to an image, or that the reader of the answer should know. `label` names the image. */
type Note =
  | ModelNote
  /** A note of 0.1.0 or 0.2.0. */
  | { code: 'TEXT'; text: string }
  /** Only DSH's scaled or recompressed copy of a pasted image was at hand. `from` is the pasted size, if it is known. */
  | { code: 'NO_ORIGINAL'; label: string; from?: Size; to: Size }
  | { code: 'FIRST_FRAME' | 'FIRST_PAGE'; label: string; count?: number }
  | { code: 'NOT_DRAWN'; label: string; parts: SvgPart[] }
  | { code: 'FLATTENED'; label: string; colour: string }
  /** With `zoomed`, `from` is the size of the region. `nominal` is the size that a zoom's region is given in. */
  | { code: 'SCALED'; label: string; zoomed: boolean; from: Size; to: Size; nominal: Size }
  | { code: 'ENLARGED'; label: string; from: Size; to: Size }
  | { code: 'TILED'; label: string; count: number; vertical: boolean }
  | { code: 'PADDED'; label: string; side: number }
  /** The region ran over the image's edge, or lies elsewhere in this image than in the first. */
  | { code: 'CLIPPED' | 'SAME_PART'; label: string; size: Size; box: Box }
  /** The region's content was not found in this image, so the same position was cut. */
  | { code: 'SAME_POSITION'; label: string; size: Size; box: Box }
  /** The measurement is in the pointer's pixels (`nominal`). `shifts` gives each shift again in the pasted ones. */
  | { code: 'MEASURED_AS_PASTED'; label: string; pasted: Size; nominal: Size; shifts: { number: number; by: Offset }[] }
  /** The provider refused the request, and got each picture again, whole and smaller. */
  | { code: 'SENT_SMALLER' }
  /** Too large to measure, so each image was shrunk by this factor first. */
  | { code: 'SHRUNK'; factor: number }
  /** The vision model got the close-ups of the first `count` differences. */
  | { code: 'CLOSE_UPS'; count: number; total: number }

/** Embedded HTML; colours given by var() or oklch(); linked and WebP images. */
type SvgPart = 'html' | 'colours' | 'images'

/** The conversation's images, which a call could have named. `known` may be cut short; `total` counts all. */
interface KnownImages {
  /** The latest last. */
  known: (Size & { id: string })[]
  total: number
}

/** The failures that tool/ and images/ raise: each code, and its values. */
interface ToolFailures {
  BAD_ARGUMENTS:
    | { cause: 'UNKNOWN_ARGUMENT'; names: string[] }
    | { cause: 'WRONG_TYPE'; name: string }
    | { cause: 'TOO_MANY_QUESTIONS'; questions: number; characters: number }
    | { cause: 'AS_FILE_LOOKS' | 'MEASURE_TAKES_TWO' }
    | { cause: 'NOT_ATTACHED'; label: string }
    | { cause: 'REGION_OUTSIDE'; label: string; size: Size; box: Box }
  NO_IMAGE: object
  UNKNOWN_ID: KnownImages & { label: string }
  AMBIGUOUS_ID: KnownImages & { label: string }
  UNREADABLE:
    | (KnownImages & { cause: 'FILE'; label: string; detail: string })
    /** PRIVATE_TEMP: the path is in the temp folder that the sandbox gives each shell command. */
    | { cause: 'PRIVATE_TEMP' | 'STORED_COPY' | 'DATA_URL' | 'REMOTE_WORKSPACE'; label: string }
  NOT_AN_IMAGE: { label: string; cause?: 'HEIC' }
  BAD_IMAGE: { label: string; detail: string }
  /** `limit` is in bytes, or in pixels. BUDGET is what DSH allows one image of a request. */
  TOO_LARGE: { cause: 'BYTES' | 'PIXELS' | 'BUDGET'; label: string; limit: number }
  TOO_MANY_IMAGES: { limit: number }
  /** A measurement passed its time limit. */
  TOO_SLOW: { seconds: number }
  /** `detail` is the HTTP status, Node's error code, the seconds, the redirects allowed or Node's version. */
  DOWNLOAD: { cause: 'STATUS' | 'NETWORK' | 'TIMEOUT' | 'REDIRECTS' | 'NOT_HTTP' | 'PROXY'; detail?: string | number }
  DOWNLOAD_DENIED: { status: number }
  NOT_STORED: { detail: string }
  /** A fault of ours, or a DSH that we do not know. */
  INTERNAL: { detail: string }
}

/** Each failure's code, and its values. A part adds its own by merging. */
interface Failures extends ToolFailures, ModelFailures {}

type FailureData = { [Code in keyof Failures]: { code: Code; values: Failures[Code] } }[keyof Failures]

interface StoredMeta {
  deepseekVision?: Evidence | SecondFormat | FirstFormat
}

/**
 * What 0.3.0 stored. A shift's `by` was what is now its `step`, a measure call's `shown` was its `preview`, and only the
 * notes gave anything at the pasted size.
 */
interface SecondFormat extends Omit<Evidence, 'format' | 'comparison'> {
  format: 2
  comparison?: Omit<StoredComparison, 'givenScale'>
}

/** What 0.1.0 and 0.2.0 stored, for a successful call only. */
interface FirstFormat extends Pick<Evidence, 'images' | 'model' | 'answer' | 'reading' | 'usage' | 'durationMs'> {
  question: string
  notes: string[]
  steppedAside?: boolean
  measured?: true
  differences?: Place[]
}
