// What lib/measure/ takes, returns and works on.
/// <reference lib="es2024.collection" />

/** How far right and down something lies in the other image. */
type Offset = number[]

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
  | 'font' // most of the text differs, as in another font; nothing else is then listed
  | 'scrollbar' // one picture has a scrollbar, and so a narrower page; has `side` and `width`
  | 'shift' // content moved; has `by`, `step`, `extent` and `repeats`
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
  /** How far the content moved in all, in the first picture's pixels. `box` is its first line. */
  by?: Offset
  /** How far it moved relative to the content before it, which is by how much the gap differs. */
  step?: Offset
  /** All that moved with it. */
  extent?: Box
  /** Further places with the same difference: the same `step` again in a list, or the same change of colour. */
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
  /** Whether colours are estimates, as from a JPEG or across scales. */
  approximate: boolean
  /** Causes that cover the page, then the rest by importance. */
  differences: Difference[]
}

interface MainColour {
  /** As #rrggbb. */
  colour: string
  /** From 0 to 1, with its near shades. */
  share: number
}

// The rest is internal to lib/measure/. Lengths are in the pixels of the planes.

/** One number for each pixel, with red in its lowest byte. */
interface Raster extends Size {
  pixels: Int32Array
}

/** A picture at the scale that both are compared at. Only its rows from `top` up to `bottom` are worked on. */
interface Plane extends Raster {
  top: number
  bottom: number
  /** Brightness, slightly blurred so that anti-aliasing matters less. */
  blurred: Uint8Array
  /** 1 for each row whose blurred neighbours are equal, and so hold no detail. */
  isRepeat: Uint8Array
  /** The picture at its own scale, which is `factor` times as large. */
  own: Raster
  factor: number
  /** It went through JPEG or the like. */
  isLossy: boolean
}

/** Something that can be recognised elsewhere: a phrase, an icon, a corner or a piece of a photo. */
interface Mark {
  box: Box
  /** A phrase or an icon, on a plain background. */
  isWord?: boolean
  /** Surely no text: the corner of a box, or a piece of something taller than a line. */
  isShape?: boolean
}

/** A mark that was found in the other picture. */
interface Match extends Mark {
  offset: Offset
  /** 0 for the same shape, 1 for unrelated ones. */
  cost: number
}

/** How badly a mark fits at an offset. */
type Cost = (offset: Offset) => number

interface Alignment {
  first: Plane
  second: Plane
  marks: Mark[][]
  matches: Match[]
  /** The equal rows at the top and at the bottom. */
  ends: Match[]
}

/** How closely a pair is compared. lib/measure/tolerances.js has the values. */
interface Way {
  name: 'exact' | 'compressed' | 'redrawn'
  /** Levels of 255 by which flat colour may differ. */
  floor: number
  /** Over how many pixels an edge is spread. */
  edgePx: number
  /** By how many a stroke may lie higher or lower, as hinting puts it. */
  liftPx: number
  /** By how many a word may lie further left or right. With 0, an edge that is a pixel off counts. */
  strayPx: number
}

/** What is compared, and in which way. */
interface View extends Alignment {
  way: Way
  /** Takes a pixel's index in each plane, and leaves it out of a comparison. */
  skips?(at: number, other: number): boolean
}

/** A box of the first plane, and where to look for it in the second. */
interface Placed {
  box: Box
  offset: Offset
  /** The mark that it is part of. */
  match?: Match
}

/** A small box that differs. */
interface Tile extends Placed {
  /** The picture whose content was not found in the other. */
  side: number
  isFlat?: boolean
  /** Of its word's strokes, if those alone changed. */
  colours?: number[]
}

/** A difference before it is converted to the pictures' own pixels. */
interface Region extends Omit<Difference, 'otherBox' | 'colours'> {
  offset: Offset
  colours?: number[]
  weight: number
  hasText: boolean
}

type Finding = Pick<Region, 'kind' | 'colours'>

/** A pixel's index in the first plane and in the second, and its colour in each. */
type Pair = { at: number; other: number; a: number; b: number }

/** Matches that moved together. */
type MovedBlock = { offset: Offset; members: Match[]; box: Box }

/** A box with its margins, as columns (axis 0) or rows. */
type Strip = { plane: Plane; box: Box; axis: number }
