// A call with `measure: true`. It measures every pixel at hand, and reports in nominal pixels, which regions are given in.

import { Failure } from '../host/failure.js'
import { DEEPSEEK_LIMITS, storeBudget } from '../images/budget.js'
import { MIN_SIDE, storeTiles } from '../images/fit.js'
import { pixelRatio, layout, nominalBox, wantedSize, wholePart, zoomedPart } from '../images/geometry.js'
import { queued, sizeClass } from '../images/sharp.js'
import { decodeAll, inWorker } from '../images/worker.js'
import { grown, heldInside } from '../measure/boxes.js'
import { MOST_LINES } from './differences.js'
import { clipRegion } from './region.js'

const CLOSE_UP_SIDE = 512
const CLOSE_UP_MARGIN = 24 // so that it shows what the difference is part of
const MAX_MARGIN = 240

/** @param {Job} job @param {Source[]} sources */
export async function measure(job, sources) {
  const { ctx, exec, call, evidence } = job
  if (sources.length > 2) throw new Failure('BAD_ARGUMENTS', { cause: 'MEASURE_TAKES_TWO' })
  const region = call.region && clipRegion(job, sources[0], call.region)
  evidence.images[0].region = region
  await queued(`${sizeClass(sources)} measure`, exec.signal, async () => {
    const decoded = await decodeAll(ctx, sources, exec.signal)
    const { pictures, background } = decoded
    const box = region && zoomedPart(pictures[0], region).box
    evidence.notes.push(...sources.flatMap((source) => source.notes), ...background.notes)
    for (const [index, picture] of pictures.entries())
      evidence.images[index].shown = [await storeOne(ctx, wholePart(picture), background)]
    if (pictures.length === 1) evidence.colours = await inWorker('mainColours', decoded, box, exec.signal)
    else evidence.comparison = await compare(job, sources, decoded, box)
  })
}

/**
 * Compares two pictures, and stores a pair of close-ups for each difference that is listed.
 * @param {Job} job
 * @param {Source[]} sources
 * @param {Decoded} decoded
 * @param {Box | undefined} region
 * @returns {Promise<StoredComparison>}
 */
async function compare({ ctx, exec, evidence }, sources, decoded, region) {
  const { verdict, scale, approximate, differences } = await inWorker('compare', decoded, region, exec.signal)
  const { pictures, background } = decoded
  const listed = differences.slice(0, MOST_LINES)
  const reduction = sources[0].width / pictures[0].width
  evidence.notes.push(...notesOnScaledPastes(sources, listed, reduction))
  const withCloseUps = listed.map(async (difference) => {
    const { box, otherBox, by = [0, 0] } = difference
    // A shift shows only beside content that did not move, so its close-ups reach across the gap.
    const margin = Math.min(CLOSE_UP_MARGIN + 2 * Math.max(...by.map(Math.abs)), MAX_MARGIN)
    const parts = [closeUp(pictures[0], box, margin), closeUp(pictures[1], otherBox, Math.round(margin * scale))]
    const closeUps = await Promise.all(parts.map((part) => storeOne(ctx, part, background)))
    return { ...inNominalPixels(difference, pictures), closeUps }
  })
  return {
    // Pictures that were shrunk to be compared may still differ at full size.
    verdict: verdict === 'identical' && reduction > 1 ? 'same' : verdict,
    sizes: sources.map(({ nominal }) => nominal),
    scale,
    approximate,
    differences: await Promise.all(withCloseUps),
    total: differences.length,
  }
}

/**
 * For a paste that DSH scaled, gives each shift at the pasted size too, since that is what a style sheet needs.
 * @param {Source[]} sources
 * @param {Difference[]} differences
 * @param {number} reduction by how much the sources were shrunk to be measured
 * @returns {Generator<Note>}
 */
function* notesOnScaledPastes(sources, differences, reduction) {
  const shifts = differences.flatMap(({ by }, index) =>
    by ? { number: index + 1, by: scaledOffset(by, reduction) } : [],
  )
  for (const [index, { label, width, height, nominal }] of sources.entries()) {
    if (width === nominal.width) continue
    yield { code: 'MEASURED_AS_PASTED', label, pasted: { width, height }, nominal, shifts: index === 0 ? shifts : [] }
  }
}

/** @param {Difference} difference @param {Source[]} pictures @returns {Difference} */
function inNominalPixels({ box, otherBox, extent, repeats, by, width, ...rest }, [first, second]) {
  return {
    ...rest,
    box: nominalBox(first, box),
    otherBox: nominalBox(second, otherBox),
    extent: extent && nominalBox(first, extent),
    repeats: repeats?.map((repeat) => nominalBox(first, repeat)),
    by: by && scaledOffset(by, 1 / pixelRatio(first)),
    width: width && Math.round(width / pixelRatio(first)),
  }
}

/**
 * Scales an offset to whole pixels. A move never rounds to none.
 * @param {Offset} offset
 * @param {number} factor
 * @returns {Offset}
 */
function scaledOffset(offset, factor) {
  const [dx, dy] = offset.map((length) => Math.round(length * factor) || Math.sign(length))
  return [dx, dy]
}

/** @param {Source} source @param {Box} box @param {number} margin @returns {Part} */
function closeUp(source, box, margin) {
  const withMargin = heldInside(grown(box, margin), source)
  return { source, box: withMargin, zoomed: nominalBox(source, withMargin) }
}

/**
 * Stores a close-up, or the card's preview of a whole image, as a single tile.
 * @param {Context} ctx
 * @param {Part} part
 * @param {Background} background
 */
async function storeOne(ctx, part, { colour }) {
  // A close-up may go to the vision model, but is made before any route is known. So it fits the smallest default budget.
  const isCloseUp = Boolean(part.zoomed)
  const { fits, imageBytes } = storeBudget(ctx, isCloseUp ? DEEPSEEK_LIMITS : {})
  const options = { background: colour, maxBytes: imageBytes, minSide: isCloseUp ? MIN_SIDE : 1 }
  const [ref] = await storeTiles(ctx, part, layout(wantedSize(part, CLOSE_UP_SIDE), fits, 1), options)
  return ref
}
