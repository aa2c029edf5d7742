// These scripts run in the user's page, in an isolated world that the page's own scripts cannot reach.
/// <reference lib="es2024" />

/** Left, top, width and height, in CSS pixels from the top of the page. */
type PageRect = number[]

/** A style rule, or an element's style attribute. */
interface StyleBlock {
  url: string
  /** Where it starts in its file. NaN if a script wrote it. */
  offset: number
  declarations: StyleDeclaration[]
  selector: string
  elements: Element[]
  style?: CSSStyleDeclaration
  isAttribute?: boolean
}

/** `written` is its author's value, and is empty for a declaration that we would add. */
type StyleDeclaration = {
  block: StyleBlock
  property: string
  written: string
  value: string
  important: boolean
  offset: number
}

/** A word, a picture or a piece of a box's edge. `target` is its top in the design, and `owner` a word's element. */
type PageLandmark = { locate(): PageRect; cost(rect: PageRect, down: number): number; target?: number; owner?: Element }

/** One number or colour of a declaration, to be varied. */
interface Variation {
  declaration: StyleDeclaration
  /** The property that it ends up in, which is another one for a custom property. */
  property: string
  /** Lower is likelier, between edits that draw the same. */
  rank: number
  /** The declaration's value, with <number>, <hex> or <rgb> in the place that varies. */
  template: string
  /** What <number> may be, in rising order, and the index to start from. */
  numbers: number[]
  start: number
  rgb?: number[]
  /** How many of `numbers` to step over at first. */
  stride?: number
  /** By how much it lowers the misfit, both nearby and in all, if layout has chosen `start`. */
  gain?: number
}
