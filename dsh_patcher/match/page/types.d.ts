// These scripts run in the user's page, in an isolated world that the page's own scripts cannot reach.

/** Left, top, width and height, in CSS pixels from the top of the page. */
type Rect = number[]

/** A style rule, or an element's style attribute. */
interface StyleBlock {
  selector: string
  elements: Element[]
  style: CSSStyleDeclaration
  declarations: Declaration[]
  isAttribute?: boolean
  /** The address of its file, the file's text, and its offset there: -1 if a script wrote it. */
  url: string
  text: string
  offset: number
}

interface Declaration {
  block: StyleBlock
  property: string
  /** As its author wrote it. Empty for a declaration that we would add. */
  written: string
  value: string
  important: boolean
  offset: number
}

/** A word, a picture or a piece of a box's edge, with the pixels that it was last drawn with. */
interface Landmark {
  locate(): Rect
  /** The paragraph of a word. */
  owner?: Element
  cost(rect: Rect): number
}

/** The other values that one number or colour of a declaration could take. */
interface Variation {
  declaration: Declaration
  /** The property that it ends up in, which is another one for a custom property. */
  property: string
  /** Lower is likelier, between edits that draw the same. */
  rank: number
  /** Whole values of the declaration, in rising order of the number. */
  values: string[]
  numbers: number[]
  start: number
  /** For a colour: where it starts, and the value with <hex> or <rgb> in its place. */
  colour?: { rgb: number[]; template: string }
}
