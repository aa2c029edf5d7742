// A call with `measure: true`. It measures every pixel at hand, and reports in nominal pixels, which regions are given in.

import { Failure } from '../host/failure.js'
import { DEEPSEEK_LIMITS, storeBudget } from '../images/budget.js'
import { MIN_SIDE, storeTiles } from '../images/fit.js'
import { pixelRatio, layout, nominalBox, rescaled, wantedSize, wholePart, zoomedPart } from '../images/geometry.js'
import { queued, sizeClass } from '../images/sharp.js'
import { decodeAll, inWorker, reductionOf } from '../images/worker.js'
import { grown, heldInside, moved, scaled, union } from '../measure/boxes.js'
import { MOST_LINES } from './differences.js'
import { clipRegion } from './region.js'

const TIME_LIMIT_SECONDS = 120
const CLOSE_UP_SIDE = 512
const CLOSE_UP_MARGIN = 24 // so that it shows what the difference is part of
const SHIFT_CORNER = { width: 240, height: 60 } // a small move cannot be seen across a whole line

/**
 * Ends within the time limit, which includes the wait for other measurements.
 * @param {Job} job
 * @param {Source[]} sources
 */
export async function measure(job, sources) {
  const { exec } = job
  if (sources.length > 2) throw new Failure('BAD_ARGUMENTS', { cause: 'MEASURE_TAKES_TWO' })
  const deadline = AbortSignal.timeout(1000 * TIME_LIMIT_SECONDS)
  const signal = AbortSignal.any([exec.signal, deadline])
  try {
    await queued(`${sizeClass(sources)} measure`, signal, () => decodeAndMeasure(job, sources, signal))
  } catch (error) {
    throw deadline.aborted ? new Failure('TOO_SLOW', { seconds: TIME_LIMIT_SECONDS }) : error
  }
}

/** @param {Job} job @param {Source[]} sources @param {AbortSignal} signal */
async function decodeAndMeasure(job, sources, signal) {
  const { ctx, call, evidence } = job
  const decoded = await decodeAll(ctx, sources, signal)
  const { pictures, background } = decoded
  for (const [index, picture] of pictures.entries())
    evidence.images[index].preview = await storeOne(ctx, wholePart(picture), background)
  const box = call.region && (await storeCrops(job, decoded, call.region, signal))
  evidence.notes.push(...sources.flatMap((source) => source.notes), ...background.notes)
  if (reductionOf(sources) > 1) evidence.notes.push({ code: 'SHRUNK', factor: reductionOf(sources) })
  job.keep()
  if (pictures.length === 1) evidence.colours = await inWorker('mainColours', decoded, box, signal)
  else evidence.comparison = await stored(job, sources, decoded, await inWorker('compare', decoded, box, signal))
}

/**
 * Stores the region of the first picture, and the same content of the second. Returns the first's, in its pixels.
 * @param {Job} job
 * @param {Decoded} decoded
 * @param {Box} region
 * @param {AbortSignal} signal
 */
async function storeCrops(job, decoded, region, signal) {
  const [first, second] = decoded.pictures
  const parts = [zoomedPart(first, clipRegion(job, first, region))]
  const { box } = parts[0]
  if (second) {
    const found = await inWorker('locate', decoded, box, signal)
    parts.push(closeUp(second, found ?? rescaled(box, second.width / first.width), 0))
  }
  for (const [index, part] of parts.entries()) {
    const shown = [await storeOne(job.ctx, part, decoded.background)]
    Object.assign(job.evidence.images[index], { region: part.zoomed, shown })
  }
  return box
}

/**
 * A comparison as a call keeps it, with a pair of close-ups for each difference that is listed.
 * @param {Job} job
 * @param {Source[]} sources
 * @param {Decoded} decoded
 * @param {Comparison} comparison
 * @returns {Promise<StoredComparison>}
 */
async function stored({ ctx, evidence }, sources, { pictures, background }, comparison) {
  const { verdict, scale, approximate, differences } = comparison
  const listed = differences.slice(0, MOST_LINES)
  const sizes = sources.map(({ nominal }) => nominal)
  const given = pictures.map((picture, side) => ({ ...picture, nominal: evidence.images[side].given ?? sizes[side] }))
  const isScaled = evidence.images.some((image) => image.given)
  const asGiven = listed.map((difference) => inNominalPixels(difference, given))
  evidence.notes.push(...notesOnScaledPastes(sources, asGiven))
  const withCloseUps = listed.map(async (difference, index) => {
    const parts = closeUpsOf(difference, pictures, scale)
    return {
      ...inNominalPixels(difference, pictures),
      asGiven: isScaled ? asGiven[index] : undefined,
      closeUps: await Promise.all(parts.map((part) => storeOne(ctx, part, background))),
      cutAt: parts.map(({ box }, side) => nominalBox(given[side], box)),
    }
  })
  return {
    // Pictures that were shrunk to be compared may still differ at full size.
    verdict: verdict === 'identical' && reductionOf(sources) > 1 ? 'same' : verdict,
    sizes,
    scale,
    givenScale: (scale * pixelRatio(given[0])) / pixelRatio(given[1]),
    approximate,
    differences: await Promise.all(withCloseUps),
    total: differences.length,
  }
}

/**
 * For a paste that DSH scaled, gives each shift at the pasted size too, since that is what a style sheet needs.
 * @param {Source[]} sources
 * @param {Difference[]} differences at the pasted size
 * @returns {Generator<Note>}
 */
function* notesOnScaledPastes(sources, differences) {
  const shifts = differences.flatMap(({ by }, index) => (by ? { number: index + 1, by } : []))
  for (const [index, { label, width, height, nominal }] of sources.entries()) {
    if (width === nominal.width) continue
    yield { code: 'MEASURED_AS_PASTED', label, pasted: { width, height }, nominal, shifts: index === 0 ? shifts : [] }
  }
}

/** @param {Difference} difference @param {Source[]} pictures @returns {Difference} */
function inNominalPixels({ box, otherBox, extent, repeats, by, step, width, ...rest }, [first, second]) {
  return {
    ...rest,
    box: nominalBox(first, box),
    otherBox: nominalBox(second, otherBox),
    extent: extent && nominalBox(first, extent),
    repeats: repeats?.map((repeat) => nominalBox(first, repeat)),
    by: by && scaledOffset(by, 1 / pixelRatio(first)),
    step: step && scaledOffset(step, 1 / pixelRatio(first)),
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

/**
 * A shift's close-ups are cut at one place, which holds its first content before and after the move.
 * @param {Difference} difference
 * @param {Source[]} pictures
 * @param {number} scale
 */
function closeUpsOf({ box, otherBox, by }, [first, second], scale) {
  if (by) {
    const corner = heldInside(box, { width: box[0] + SHIFT_CORNER.width, height: box[1] + SHIFT_CORNER.height })
    box = union([corner, moved(corner, by)])
    otherBox = scaled(box, scale)
  }
  return [closeUp(first, box, CLOSE_UP_MARGIN), closeUp(second, otherBox, Math.round(CLOSE_UP_MARGIN * scale))]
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
