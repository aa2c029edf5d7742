// What `measure` works on. Lengths are in the pixels of the plane that they belong to.
/// <reference lib="es2024.collection" />

/** How far right and down something lies in the other image. */
type Offset = [number, number]

/** Red, green and blue. */
type Rgb = number[]

/** A decoded picture, four bytes to a pixel: red, green, blue and alpha, not premultiplied. */
interface Bitmap extends Size {
  data: Uint8Array | Uint8ClampedArray
}

interface MeasureOptions {
  /** Report only what touches this box of the first picture. */
  region?: Box
  /** What is put behind transparent pixels. White by default. */
  background?: Rgb
}

/** One thing, as a box in each picture's own pixels. */
interface Place {
  box: Box
  otherBox: Box
}

type DifferenceKind =
  | 'transparency' // one picture is transparent where the other is solid; has `side`, the transparent one
  | 'background' // the page's background colour; has `colours`
  | 'font' // most of the text has other shapes, as in another font
  | 'scrollbar' // one picture has a scrollbar, and so a narrower page; has `side` and `width`
  | 'shift' // content moved; has `by`, `extent` and `repeats`
  | 'fill' // the same area in another colour; has `colours`
  | 'ink' // the same text, icon or line in another colour; has `colours`
  | 'corners' // a box differs only at its corners
  | 'missing' // only in the first picture
  | 'added' // only in the second picture
  | 'cutOff' // the second picture ends before this
  | 'extra' // the second picture goes on past this edge
  | 'changed' // differs, in a way that the pixels do not prove

interface Difference extends Place {
  kind: DifferenceKind
  /** As #rrggbb, in the first and in the second picture. */
  colours?: string[]
  /** The step at `box`, the first content that moved, in the first picture's pixels. It adds to the shifts before it. */
  by?: Offset
  /** All that moved with it. */
  extent?: Box
  /** Further places with the same difference: the same step again in a list, or the same change of colour. */
  repeats?: Box[]
  /** 0 for the first picture, 1 for the second. */
  side?: number
  /** In the first picture's pixels. */
  width?: number
}

/** Plain JSON. */
interface Comparison {
  /** `same` allows for anti-aliasing and compression. With `unaligned`, nothing was judged. */
  verdict: 'identical' | 'same' | 'different' | 'unaligned'
  sizes: Size[]
  /** The second picture's pixels to one of the first's: 2 if the second is drawn at twice the size. */
  scale: number
  /** Whether colours are estimates, as from a JPEG. */
  approximate: boolean
  /** Causes that cover the page, then the rest by importance. */
  differences: Difference[]
  /** Content found in both pictures, for `correspondingBox`. Too long to store with a call. */
  landmarks: Place[]
}

interface MainColour {
  /** As #rrggbb. */
  colour: string
  /** From 0 to 1, with its near shades. */
  share: number
}

// The rest is internal to lib/measure/.

interface Raster {
  width: number
  height: number
  rgb: Uint8Array
}

/** An image at the scale that both are compared at. */
interface Plane extends Raster {
  /** Brightness, slightly blurred so that anti-aliasing matters less. */
  soft: Uint8Array
  /** The image at its own scale, where thin strokes keep their colour. */
  own: Raster
}

/** Something that can be recognised elsewhere: a few letters, an icon, a corner or a piece of a photo. */
interface Mark {
  box: Box
  /** The phrase or picture that it is a piece of. */
  whole: Box
  /** A word or an icon stands on plain ground. */
  kind: 'word' | 'corner' | 'picture'
}

/** A mark that was found in the other image. */
interface Match extends Mark {
  offset: Offset
  /** 0 for the same pixels, 1 for unrelated ones. */
  cost: number
}

interface Alignment {
  first: Plane
  second: Plane
  marks: Mark[]
  otherMarks: Mark[]
  matches: Match[]
}

/** How far the two images differ where nothing changed. */
interface Noise {
  /** Levels of 255, anywhere. */
  floor: number
  /** A share of the contrast of the nearest edge. */
  edge: number
  /** A share of the strongest contrast nearby: JPEG rings around it. */
  ring: number
  /** How far a stroke of text may lie to one side, and higher or lower, in pixels. */
  slip: Offset
  /** For each image, whether it went through JPEG or the like. */
  lossy: boolean[]
  /** Whether either did. */
  compressed: boolean
  /** Whether the text was drawn anew, at another scale or by another renderer. */
  redrawn: boolean
}

/** A square of `a`, to be looked for in `b`. */
interface Tile {
  a: Plane
  b: Plane
  x: number
  y: number
  isText: boolean
}

interface Region extends Place {
  weight: number
  /** Whether it is mostly flat colour. */
  isFill: boolean
  inText: boolean
  /** For each image, whether it has something here that the other has not. */
  sides: boolean[]
}

interface Change extends Region {
  kind: 'fill' | 'ink' | 'shape' | 'corners' | 'missing' | 'added' | 'removed' | 'inserted' | 'cutOff' | 'extra'
  /** In the first and in the second image. */
  colours?: Rgb[]
}

/** `box` is the first content that moved. */
interface Shift extends Place {
  by: Offset
  weight: number
  /** All that moved with it. */
  extent: Box
  /** Further places where the same step is added again, as in a list. */
  repeats: Box[]
}
