// A call with `measure: true`: arithmetic on the pixels, and the close-ups that a question is asked about.

import { Failure } from '../host/failure.js'
import { preview } from '../images/fit.js'
import { heldInside } from '../measure/boxes.js'
import { compare, mainColours } from '../measure/index.js'
import { bestCopy, withPixels } from '../images/decode.js'
import { boxText, detailOf, rescaled, sizeText, whole } from '../images/geometry.js'
import { groundFor } from '../images/background.js'
import { coloursText, comparisonText, MOST_LINES } from './differences.js'
import { partsOf, zoomedPart } from './region.js'

const MAX_PAIRS = 6
const MARGIN = 24 // so that a close-up shows what the difference is part of
const IN_PAIRS = 'The images are close-ups, in pairs. Say in words what changed in each pair.'

/** @param {Context} ctx @param {Picture[]} pictures @param {Box | undefined} region @param {AbortSignal} signal @returns {Promise<Measurement>} */
export async function measure(ctx, pictures, region, signal) {
  if (pictures.length > 2)
    throw new Failure('BAD_ARGUMENTS', 'measure takes one image, or two. Give one in compare_with for each call.')
  const sources = await Promise.all(pictures.map((picture) => bestCopy(ctx, picture, { svgSide: 0 })))
  const [first] = sources
  const { parts, notes } = partsOf([first], region)
  const options = { region: region && parts[0].box }
  if (first.width !== first.named.width) {
    const regions = `Each region= is in its pointer's ${sizeText(first.named)} pixels, ready to pass back.`
    notes.push(`${first.label} was measured as it was pasted, at ${sizeText(first)}. ${regions}`)
  }

  const work = async () => {
    const ground = await groundFor(sources.map((source) => ({ source, box: whole(source) })))
    const bitmaps = []
    for (const { width, height, open } of sources) {
      const pipeline = open().flatten({ background: ground.colour }).toColourspace('srgb').ensureAlpha()
      bitmaps.push({ width, height, data: await pipeline.raw({ depth: 'uchar' }).toBuffer() })
    }
    const comparison = bitmaps[1] && compare(bitmaps[0], bitmaps[1], options)
    const found = comparison
      ? { text: comparisonText(comparison, options.region), differences: comparison.differences.slice(0, MOST_LINES) }
      : { text: coloursText(mainColours(bitmaps[0], options), first, options.region), differences: [] }
    const previews = []
    for (const source of sources) previews.push(await preview(ctx, source, ground))
    return { ...found, ground, previews }
  }
  const { text, differences, ground, previews } = await withPixels(ctx, sources, signal, work)
  // Regions go back in the pointer's pixels. Lengths stay as measured, since scaled ones would mean nothing on the page.
  /** @param {string} _ @param {string} box */
  const regionToPassBack = (_, box) => `region=${boxText(toNamed(JSON.parse(box), first))}`
  return {
    ground,
    previews,
    sources,
    region: parts[0].zoomed,
    text: text.replace(/region=(\[\d+(?:, \d+){3}\])/g, regionToPassBack),
    differences: differences.map(({ box, otherBox }) => {
      return { box: toNamed(box, first), otherBox: toNamed(otherBox, sources[1]) }
    }),
    notes: [...sources.flatMap((source) => source.notes), ...ground.notes, ...notes],
  }
}

/** @param {Box} box in the source's own pixels @param {Source} source */
function toNamed(box, source) {
  return heldInside(rescaled(box, 1 / detailOf(source)), source.named)
}

/** What the vision model is shown of a measurement, and told about it. @param {Measurement} measurement */
export function closeUps({ sources, region, differences, text }) {
  const measured = `Arithmetic on the pixels found this:\n${text}`
  if (differences.length === 0) return { ...partsOf(sources, region), context: measured }

  const pairs = differences.slice(0, MAX_PAIRS)
  const parts = pairs.flatMap(({ box, otherBox }) =>
    sources.map((source, index) => {
      const margin = Math.round((MARGIN * source.named.width) / sources[0].named.width)
      const [x, y, width, height] = index === 0 ? box : otherBox
      const zoomed = heldInside([x - margin, y - margin, width + 2 * margin, height + 2 * margin], source.named)
      return zoomedPart(source, zoomed)
    }),
  )
  const legend = pairs.map(
    (_, index) =>
      `Difference ${index + 1}: Image ${2 * index + 1} is from the first picture, Image ${2 * index + 2} from the second.`,
  )
  const shown = pairs.length < differences.length ? `the first ${pairs.length} differences` : 'each difference'
  return {
    parts,
    notes: [`The vision model was shown ${shown}, as a pair of close-ups.`],
    context: [measured, IN_PAIRS, ...legend].join('\n'),
  }
}
