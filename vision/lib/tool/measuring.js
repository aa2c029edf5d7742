// A call with `measure: true`. It measures every pixel at hand, and reports in the pixels that a region is given in.

import { Failure } from '../host/failure.js'
import { DEEPSEEK, storeBudget } from '../images/budget.js'
import { MIN_SIDE, store } from '../images/fit.js'
import { detailOf, enlargement, layout, namedBox, wholePart, zoomedPart } from '../images/geometry.js'
import { queued, sizeClass } from '../images/sharp.js'
import { decodeAll, inWorker } from '../images/worker.js'
import { heldInside } from '../measure/boxes.js'
import { MOST_LINES } from './differences.js'
import { inside } from './region.js'

const CLOSE_UP_SIDE = 512
const CLOSE_UP_MARGIN = 24 // so that it shows what the difference is part of

/** @param {Job} job @param {Source[]} sources */
export async function measure(job, sources) {
  const { ctx, exec, call, evidence } = job
  if (sources.length > 2) throw new Failure('BAD_ARGUMENTS', { cause: 'MEASURE_TAKES_TWO' })
  const region = call.region && inside(job, sources[0], call.region)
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

/** @param {Job} job @param {Source[]} sources @param {Decoded} decoded @param {Box | undefined} region */
async function compare({ ctx, exec, evidence }, sources, decoded, region) {
  const { verdict, scale, approximate, differences } = await inWorker('compare', decoded, region, exec.signal)
  const { pictures, background } = decoded
  const listed = differences.slice(0, MOST_LINES)
  const reduction = sources[0].width / pictures[0].width
  const shifts = listed.flatMap(({ by }, index) => (by ? [{ number: index + 1, by: times(by, reduction) }] : []))
  for (const [index, { label, width, height, named }] of sources.entries()) {
    const note = { label, pasted: { width, height }, named, shifts: index === 0 ? shifts : [] }
    if (width !== named.width) evidence.notes.push({ code: 'MEASURED_AS_PASTED', ...note })
  }
  const withCloseUps = listed.map(async (difference) => {
    const parts = [closeUp(pictures[0], difference.box, 1), closeUp(pictures[1], difference.otherBox, scale)]
    const closeUps = await Promise.all(parts.map((part) => storeOne(ctx, part, background)))
    return { ...inNamedPixels(difference, pictures), closeUps }
  })
  return {
    // Pictures that were shrunk to be compared may still differ at full size.
    verdict: verdict === 'identical' && reduction > 1 ? 'same' : verdict,
    sizes: sources.map(({ named }) => named),
    scale,
    approximate,
    differences: await Promise.all(withCloseUps),
    total: differences.length,
  }
}

/** @param {Difference} difference @param {Source[]} pictures @returns {Difference} */
function inNamedPixels({ box, otherBox, extent, repeats, by, width, ...rest }, [first, second]) {
  return {
    ...rest,
    box: namedBox(first, box),
    otherBox: namedBox(second, otherBox),
    extent: extent && namedBox(first, extent),
    repeats: repeats?.map((repeat) => namedBox(first, repeat)),
    by: by && times(by, 1 / detailOf(first)),
    width: width && Math.round(width / detailOf(first)),
  }
}

/** @param {Offset} offset @param {number} factor @returns {Offset} in whole pixels, where a move never rounds to none */
function times(offset, factor) {
  const [dx, dy] = offset.map((length) => Math.round(length * factor) || Math.sign(length))
  return [dx, dy]
}

/** @param {Source} source @param {Box} box in its own pixels @param {number} scale @returns {Part} */
function closeUp(source, [x, y, width, height], scale) {
  const margin = Math.round(CLOSE_UP_MARGIN * scale)
  const box = heldInside([x - margin, y - margin, width + 2 * margin, height + 2 * margin], source)
  return { source, box, zoomed: namedBox(source, box) }
}

/** @param {Context} ctx @param {Part} part a close-up, or a whole image for the card @param {Background} background */
async function storeOne(ctx, part, { colour }) {
  // A close-up is made before any route is known, so it fits the smallest default budget.
  const { fits, imageBytes } = storeBudget(ctx, part.zoomed && DEEPSEEK)
  const [, , width, height] = part.box
  const factor = part.zoomed ? enlargement({ width, height }, CLOSE_UP_SIDE) : 1
  const size = { width: width * factor, height: height * factor }
  const options = { background: colour, maxBytes: imageBytes, minSide: part.zoomed ? MIN_SIDE : 1 }
  return (await store(ctx, part, layout(size, fits, 1), options))[0]
}
