// The `region` argument: a box in the first image, and the part of each other image that shows the same content.

import { Failure } from '../host/failure.js'
import { clipped, namedBox, rescaled, wholePart, zoomedPart } from '../images/geometry.js'
import { queued, sizeClass } from '../images/sharp.js'
import { decodeAll, inWorker } from '../images/worker.js'
import { correspondingBox } from '../measure/index.js'

/** @param {Job} job @param {Source[]} sources @returns {Promise<Part[]>} */
export async function partsOf(job, sources) {
  const { region } = job.call
  if (!region) return sources.map(wholePart)
  const [first, ...others] = sources
  const box = inside(job, first, region)
  const parts = [zoomedPart(first, box)]
  for (const other of others) {
    const { label, named: size } = other
    const found = await sameContent(job, first, other, box)
    const otherBox = found ?? inside(job, other, rescaled(box, size.width / first.named.width))
    if (!found || String(found) !== String(box))
      job.evidence.notes.push({ code: found ? 'SAME_PART' : 'SAME_POSITION', label, size, box: otherBox })
    parts.push(zoomedPart(other, otherBox))
  }
  return parts
}

/** @param {Job} job @param {Source} source @param {Box} wanted */
export function inside({ evidence }, { label, named: size }, wanted) {
  const box = clipped(wanted, size)
  if (!box) throw new Failure('BAD_ARGUMENTS', { cause: 'REGION_OUTSIDE', label, size, box: wanted })
  if (String(box) !== String(wanted)) evidence.notes.push({ code: 'CLIPPED', label, size, box })
  return box
}

/** @param {Job} job @param {Source} first @param {Source} other @param {Box} box */
function sameContent({ ctx, exec: { signal } }, first, other, box) {
  return queued(`${sizeClass([first, other])} zoom`, signal, async () => {
    const decoded = await decodeAll(ctx, [first, other], signal)
    const comparison = await inWorker('compare', decoded, undefined, signal)
    if (comparison.verdict === 'unaligned') return undefined
    const [from, to] = decoded.pictures
    return namedBox(to, correspondingBox(comparison, zoomedPart(from, box).box))
  })
}
