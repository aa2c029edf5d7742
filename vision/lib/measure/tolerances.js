// How far two pictures may differ and still count as the same. A level is 1 of 255, and a share is a part of 1.
// `chooseWay` picks one of the first three for a pair. Their fields are explained at `Way`, in types/measure.d.ts.

/** @type {Way} Lossless, at one scale and from one renderer. Pixels are compared as they are. */
export const EXACT = { name: 'exact', floor: 1, edgePx: 1, liftPx: 0, strayPx: 0 }
/** @type {Way} The same, but one is a JPEG or the like. The floor rises with the noise that is measured. */
export const COMPRESSED = { name: 'compressed', floor: 4, edgePx: 3, liftPx: 0, strayPx: 0 }
/** @type {Way} At two scales or from two renderers. A JPEG gets COMPRESSED's floor, and two layouts a stray of 1. */
export const REDRAWN = { name: 'redrawn', floor: 1, edgePx: 3, liftPx: 1, strayPx: 0 }

/** What a curve may differ by in the exact way, as shares of its contrast. */
export const CURVES = { share: 1 / 6, mostLevels: 12, movedShare: 0.5 }

/** What a tile may differ by above the floor, unless the way is exact. Shares are of the contrast nearby. */
export const TILES = {
  faintLevels: 40, // a contrast below that of text
  ringingShare: 1 / 32, // compressed, where nothing moved
  faintShare: 0.25, // drawn anew, on a faint edge
  textShare: 0.32, // drawn anew, on text
  thinShare: 0.6, // drawn anew, on a thin stroke, up to `detailLevels`
  detailLevels: 24, // drawn anew, on a photo
  meanLevels: 2, // for the tile's mean
  levelSmear: 0.05, // shares of the hue's range nearby, which JPEG smears into the mean's level,
  hueSmear: 0.3, // and into its hue
}

/** The same for a long straight edge. */
export const LINES = {
  leastLevels: 2, // or `floorShare` of the floor, if that is more
  floorShare: 0.7,
  edgeShare: 0.01,
  inPlaceShare: 1 / 6, // in the second scan, which looks only for an edge that is a whole pixel off
  levelSmear: 0.04,
  hueSmear: 0.5,
}

/** The same for a word that was drawn anew. Shares are of its ink, and grow for a faint or small word. */
export const INK = {
  weightShare: 0.12,
  hueShare: 0.1,
  smearedHueShare: 0.25, // where JPEG has drained the strokes
  stroke: { levels: 12, share: 0.04 }, // the least change of a stroke's colour, with that of its ink
  lossyStroke: { levels: 10, share: 0.05 },
}
