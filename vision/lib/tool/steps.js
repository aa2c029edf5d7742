// Carries out one call. Each step adds what it finds to the evidence, so that a call that fails or is stopped keeps it.

import { earlierCalls } from '../host/conversation.js'
import { Failure } from '../host/failure.js'
import { bestCopy } from '../images/decode.js'
import { fit, MAX_IMAGES } from '../images/fit.js'
import { ask } from '../model/ask.js'
import { visionRoute } from '../model/destination.js'
import { promptFor } from '../model/prompt.js'
import { parseReading } from '../model/reply.js'
import { asFile } from './as-file.js'
import { callersOwnWay } from './callers.js'
import { measure } from './measuring.js'
import { partsOf, storeMapPicture } from './region.js'
import { measurementPrompt } from './sentences.js'
import { resolvePictures } from './sources.js'

const ZOOMED_SVG_SIDE = 4800
const MAX_PAIRS = 6

/** @param {Job} job */
export async function carryOut(job) {
  const { ctx, exec, call, evidence } = job
  const pictures = await resolvePictures(ctx, exec, call.names)
  if (pictures.length > MAX_IMAGES) throw new Failure('TOO_MANY_IMAGES', { limit: MAX_IMAGES })
  evidence.images = pictures.map(({ id, label, ref }) => ({ id, label, attached: Boolean(ref) }))
  // A chat model that takes images can look by itself, but it cannot zoom.
  if (evidence.task === 'look' && !call.model && !call.region) {
    evidence.steppedAside = await callersOwnWay(ctx, exec, pictures)
    if (evidence.steppedAside) return
  }

  const sources = []
  for (const [index, picture] of pictures.entries()) {
    const source = await bestCopy(ctx, picture, svgSideFor(call))
    const image = Object.assign(evidence.images[index], source.nominal, { given: givenSize(picture, source) })
    if (call.asFile) image.file = await asFile(job, source, picture)
    if (call.region && !call.measure) image.preview = picture.ref ?? (await storeMapPicture(job, source))
    sources.push(source)
  }
  job.keep()
  if (call.measure) await measure(job, sources)
  if (evidence.task === 'look' || call.questions.length > 0) await look(job, sources)
}

/**
 * The size that an image was pasted at, if DSH scaled it.
 * @param {Picture} picture
 * @param {Source} source
 */
function givenSize({ ref }, { isOriginal, width, height, nominal }) {
  if (!isOriginal) return ref?.originalDimensions
  return width === nominal.width && height === nominal.height ? undefined : { width, height }
}

/**
 * How large to draw an SVG: at its own size to be measured, and far larger to be zoomed into.
 * @param {Call} call
 */
function svgSideFor({ measure, region }) {
  if (measure) return 0
  return region ? ZOOMED_SVG_SIDE : undefined
}

/** @param {Job} job @param {Source[]} sources */
async function look(job, sources) {
  const { ctx, exec, call, evidence, facts } = job
  const { questions, structured } = call
  const session = exec.agent?.session
  const route = await visionRoute(ctx, call.model, exec)
  evidence.model = `${route.provider}/${route.id}`
  const shown = closeUpsToShow(evidence) ?? (await partsToShow(job, sources, route))
  const earlier = call.followUp
    ? earlierCalls(session, evidence.images).filter(({ model, answer }) => model && answer)
    : []
  const prompt = promptFor({ questions, structured, earlier, context: measurementPrompt(evidence) })
  job.keep()
  const reply = await ask(ctx, { route, ...shown, prompt, signal: exec.signal, sessionId: session?.id }, facts)
  evidence.answer = reply.answer
  evidence.usage = reply.usage
  evidence.notes.push(...reply.notes)
  if (structured) evidence.reading = parseReading(reply.answer, questions.length)
}

/**
 * After a measurement that found differences, the vision model gets their close-ups in place of the images.
 * @param {Evidence} evidence
 */
function closeUpsToShow({ comparison, notes }) {
  if (!comparison?.total) return undefined
  const shown = comparison.differences.slice(0, MAX_PAIRS)
  for (const [index, difference] of shown.entries()) difference.shownAs = 2 * index + 1
  notes.push({ code: 'CLOSE_UPS', count: shown.length, total: comparison.total })
  return { images: shown.flatMap(({ closeUps }) => closeUps.map((ref) => [ref])) }
}

/** @param {Job} job @param {Source[]} sources @param {ModelInfo} route */
async function partsToShow(job, sources, route) {
  const { ctx, exec, evidence } = job
  const parts = await partsOf(job, sources)
  const earlierNotes = evidence.notes
  /**
   * The evidence tells of the images that were sent last.
   * @param {Fitted} fitted
   */
  function record({ images, notes }) {
    evidence.notes = [...earlierNotes, ...notes]
    for (const [index, image] of evidence.images.entries()) {
      image.region = parts[index].zoomed
      image.shown = images[index]
    }
    return { images }
  }
  const { smaller, ...first } = await fit(ctx, parts, route, exec.signal)
  return { ...record(first), smaller: smaller && (() => smaller().then(record)) }
}
