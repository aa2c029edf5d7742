// What the tool works on, and what it stores.

/** One image that a call looks at. It has a ref when it is the conversation's own, and data otherwise. */
interface Picture {
  id: string
  label: string
  ref?: ImageRef
  data?: Uint8Array
  path?: string
}

interface ImageRef {
  /** Only where DSH scaled the image to store it. */
  originalDimensions?: Size
}

/** The tool's arguments, checked. */
interface Call {
  names: string[]
  questions: string[]
  region?: Box
  model?: string
  measure: boolean
  asFile: boolean
  followUp: boolean
  structured: boolean
}

interface Size {
  width: number
  height: number
}

/** Bytes that proved to be an image. Its size is that of the upright picture. */
interface Source extends Size {
  label: string
  bytes: Uint8Array
  format: string
  /** The size that its pointer or file gives, which regions are in. The copy at hand may be larger. */
  named: Size
  hasAlpha: boolean
  hasMetadata: boolean
  /** Opaque, 8-bit sRGB and nothing but pixels, so it can be sent as it is. */
  isPlainPng: boolean
  notes: string[]
  /** A fresh sharp pipeline. */
  open(): import('sharp').Sharp
}

interface Part {
  source: Source
  /** In the source's own pixels. */
  box: Box
  /** The same box in its named pixels, unless the part is simply the whole image. */
  zoomed?: Box
}

interface Encoded {
  data: Uint8Array
  mediaType: string
}

interface Ground {
  colour: string
  notes: string[]
}

interface Budget {
  fits(size: Size): boolean
  imageBytes: number
  requestBytes: number
}

interface Layout {
  size: Size
  tiles: (Size & { left: number; top: number })[]
}

/** Its boxes are in named pixels. */
interface Measurement {
  sources: Source[]
  region?: Box
  text: string
  differences: { box: Box; otherBox: Box }[]
  ground: Ground
  previews: ImageRef[][]
  notes: string[]
}

interface Reading {
  summary: string
  answers: string[]
  text: string
  uncertainties: string[]
}

/** x, y, width and height, in an upright image. */
type Box = [number, number, number, number]
