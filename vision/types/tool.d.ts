// What the tool works on.

interface Size {
  width: number
  height: number
}

/** x, y, width and height, in an upright image. */
type Box = [number, number, number, number]

/** The tool's arguments, checked. */
interface Call {
  /** `image_path`, and then each of `compare_with`. */
  names: string[]
  questions: string[]
  region?: Box
  model?: string
  measure: boolean
  asFile: boolean
  followUp: boolean
  structured: boolean
}

/** A call in progress. */
interface Job {
  ctx: Context
  exec: Execution
  call: Call
  evidence: Evidence
  facts: import('../lib/host/trace.js').Facts
  /** Writes the evidence so far to disk. Call it before a step that may take long. */
  keep(): void
}

/** What the tool and the page both know of a call from its start. */
interface CallIdentity {
  sessionId?: string
  callId?: string
  args?: Record<string, unknown>
}

/** What a call returns. A program that calls the tool gets all of it, and the chat model the notes and the answer. */
interface ToolValue {
  notes: string[]
  answer: string
  evidence: Evidence
}

/** An image that a call names. */
type Picture = AttachedPicture | LoadedPicture

/** One of the conversation's own images. */
interface AttachedPicture {
  id: string
  label: string
  ref: ImageRef
  path?: never
}

/** The bytes of a file or a URL. */
interface LoadedPicture {
  id: string
  label: string
  data: Uint8Array
  path?: string
  ref?: never
}

/** Bytes that proved to be an image. Its size is that of the upright picture. */
interface Source extends Size {
  label: string
  bytes: Uint8Array
  format: string
  /** The size that its pointer or file gives, which regions are in. The copy at hand may be larger. */
  nominal: Size
  hasAlpha: boolean
  /** Upright, 8-bit sRGB with no profile. */
  isPlain: boolean
  /** It is the original of a paste that DSH changed. */
  isOriginal?: boolean
  notes: Note[]
  open(): import('sharp').Sharp
}

/** All of a source, or a region of it. */
interface Part {
  source: Source
  /** In the source's own pixels. */
  box: Box
  /** For a region, the same box in nominal pixels. */
  zoomed?: Box
}

/** The grey behind transparent pixels, from 0 to 255 and as hex. */
interface Background {
  shade: number
  colour: string
  notes: Note[]
}

/** Pictures whose pixels are in memory, ready to be measured. */
interface Decoded {
  pictures: (Source & Bitmap)[]
  background: Background
}

type Encoded = { data: Uint8Array; mediaType: string }
type ImageLimits = { pixels?: number; bytes?: number }

/** What DSH passes on without scaling or recompressing it. */
interface Budget {
  fits(size: Size): boolean
  imageBytes: number
  /** For all the images of one request. */
  requestBytes: number
}

/** The size that a part is scaled to, and the tiles that it is then cut into. */
interface Layout {
  size: Size
  tiles: (Size & { left: number; top: number })[]
}

/** A wrapper of a method. It gets the method, and then the method's arguments. */
type Around<Method> = Method extends (...args: infer Args) => infer Result
  ? (inner: Method, ...args: Args) => Result
  : never

/** The answer to a structured call. */
interface Reading {
  summary: string
  answers: string[]
  text: string
  uncertainties: string[]
}
