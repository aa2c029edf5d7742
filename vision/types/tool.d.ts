// What the tool works on.

interface Size {
  width: number
  height: number
}

/** x, y, width and height, in an upright image. */
type Box = [number, number, number, number]

/** The tool's arguments, checked. */
interface Call extends Record<'measure' | 'asFile' | 'followUp' | 'structured', boolean> {
  names: string[]
  questions: string[]
  region?: Box
  model?: string
}

/** A call in progress. */
interface Job {
  ctx: Context
  exec: Execution
  call: Call
  evidence: Evidence
  facts: import('../lib/host/trace.js').Facts
}

/** What a call returns. A program that calls the tool gets all of it, and the chat model the notes and the answer. */
type ToolValue = { notes: string[]; answer: string; evidence: Evidence }

/** An image that a call names: one of the conversation's own, or the bytes of a file or URL. */
type Picture = { id: string; label: string; path?: string } & ({ ref: ImageRef } | { ref?: never; data: Uint8Array })

/** Bytes that proved to be an image. Its size is that of the upright picture. */
interface Source extends Size {
  label: string
  bytes: Uint8Array
  format: string
  /** The size that its pointer or file gives, which regions are in. The copy at hand may be larger. */
  named: Size
  hasAlpha: boolean
  /** Upright, 8-bit sRGB with no profile. */
  isPlain: boolean
  /** It is the original of a paste that DSH changed. */
  isOriginal?: boolean
  notes: Note[]
  open(): import('sharp').Sharp
}

/** `box` is in the source's own pixels. `zoomed` is the same box in its named pixels, unless it is the whole image. */
type Part = { source: Source; box: Box; zoomed?: Box }

/** The grey behind transparent pixels, from 0 to 255 and as hex. */
type Background = { shade: number; colour: string; notes: Note[] }

type Decoded = { pictures: (Source & Bitmap)[]; background: Background }
type Encoded = { data: Uint8Array; mediaType: string }
type Budget = { fits(size: Size): boolean; imageBytes: number; requestBytes: number }
type Layout = { size: Size; tiles: (Size & { left: number; top: number })[] }

/** A wrapper of a method. It gets the method, and then the method's arguments. */
type Around<Method> = Method extends (...args: infer Args) => infer Result
  ? (inner: Method, ...args: Args) => Result
  : never

interface Reading {
  summary: string
  answers: string[]
  text: string
  uncertainties: string[]
}
