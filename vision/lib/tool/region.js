// The `region` argument: a box in the first image, and the part of each other image that shows the same content.

import { isDeepStrictEqual } from 'node:util'
import { Failure } from '../host/failure.js'
import { backgroundFor } from '../images/background.js'
import { storeBudget } from '../images/budget.js'
import { storeTiles } from '../images/fit.js'
import { layout, nominalBox, rescaled, wholePart, zoomedPart } from '../images/geometry.js'
import { queued, sizeClass, withPixels } from '../images/sharp.js'
import { decodeAll, inWorker } from '../images/worker.js'
import { heldInside, overlap, whole } from '../measure/boxes.js'

const MAP_PIXELS = 100_000
const ALIGN_SECONDS = 30

/** @param {Job} job @param {Source[]} sources @returns {Promise<Part[]>} */
export async function partsOf(job, sources) {
  const { region } = job.call
  if (!region) return sources.map(wholePart)
  const [first, ...others] = sources
  const box = clipRegion(job, first, region)
  const parts = [zoomedPart(first, box)]
  for (const other of others) {
    const { label, nominal: size } = other
    const found = await findSameContent(job, first, other, box)
    const otherBox = found ?? clipRegion(job, other, rescaled(box, size.width / first.nominal.width))
    if (!isDeepStrictEqual(found, box))
      job.evidence.notes.push({ code: found ? 'SAME_PART' : 'SAME_POSITION', label, size, box: otherBox })
    parts.push(zoomedPart(other, otherBox))
  }
  return parts
}

/** @param {Job} job @param {Source} source @param {Box} wanted */
export function clipRegion({ evidence }, { label, nominal: size }, wanted) {
  if (!overlap(wanted, whole(size)))
    throw new Failure('BAD_ARGUMENTS', { cause: 'REGION_OUTSIDE', label, size, box: wanted })
  const box = heldInside(wanted, size)
  if (!isDeepStrictEqual(box, wanted)) evidence.notes.push({ code: 'CLIPPED', label, size, box })
  return box
}

/**
 * Aligns two images, and returns where the content of `box` is in the other. Undefined if they do not align in time.
 * @param {Job} job
 * @param {Source} first
 * @param {Source} other
 * @param {Box} box
 */
async function findSameContent({ ctx, exec }, first, other, box) {
  const deadline = AbortSignal.timeout(1000 * ALIGN_SECONDS)
  const signal = AbortSignal.any([exec.signal, deadline])
  try {
    return await queued(`${sizeClass([first, other])} zoom`, signal, async () => {
      const decoded = await decodeAll(ctx, [first, other], signal)
      const [from, to] = decoded.pictures
      const found = await inWorker('locate', decoded, zoomedPart(from, box).box, signal)
      return found && nominalBox(to, found)
    })
  } catch (error) {
    if (deadline.aborted) return undefined
    throw error
  }
}

/**
 * Stores a small copy of the whole picture, on which the card marks the region. No model gets it.
 * @param {Job} job
 * @param {Source} source
 */
export function storeMapPicture({ ctx, exec }, source) {
  const { fits, imageBytes } = storeBudget(ctx, { pixels: MAP_PIXELS })
  return withPixels(ctx, source, exec.signal, async () => {
    const part = wholePart(source)
    const options = { background: (await backgroundFor([part])).colour, maxBytes: imageBytes, minSide: 1 }
    const [ref] = await storeTiles(ctx, part, layout(source, fits, 1), options)
    return ref
  })
}
