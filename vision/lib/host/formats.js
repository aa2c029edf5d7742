// Reads stored calls of every release into today's form. This is the only place that parses our old sentences.
// The page loads this file too, so it imports nothing.

/** How 0.2.0 ended a failure's text. 0.1.0 gave no code. */
const FAILURE_END = /(?:\nThe provider said: (.*))?\n\(code: (\w+)\)$/
const MEASUREMENT_STANDS = /^The question was not answered, but the measurement stands:\n(.*?)\n\n/s
const MODEL_SAYS = '\n\nThe vision model says:\n'
const CANCELLED = 'The call was cancelled.'
const LONGEST_NAME = 300

/**
 * A call that has ended. Nothing if DSH kept only a successful call's text, as it does inside a program before 0.2.1.
 * @param {{meta?: StoredMeta, text?: string, isError?: boolean, args?: Record<string, unknown>}} result
 * @returns {Evidence | undefined}
 */
export function storedCall({ meta, text = '', isError = false, args = {} }) {
  const stored = meta?.deepseekVision
  if (!stored) return isError ? oldFailure(text.replace(/^Error: /, ''), args) : undefined
  if (!('format' in stored)) return oldAnswer(stored, args)
  return stored.format === 2 ? fromSecondFormat(stored) : stored
}

/**
 * A model wrote them, and may still be writing them.
 * @returns {Record<string, unknown>}
 */
export function parseArguments(json = '') {
  try {
    return JSON.parse(json) ?? {}
  } catch {
    return {}
  }
}

/**
 * What a call's arguments say by themselves. A model wrote them, so they may be of any type.
 * @param {Record<string, unknown>} args
 * @returns {Evidence}
 */
export function askedIn(args) {
  const questions = [args.question].flat().filter((each) => typeof each === 'string')
  /** @type {Evidence['task']} */
  let task = 'look'
  if (String(args.measure).toLowerCase() === 'true') task = 'measure'
  if (String(args.as_file).toLowerCase() === 'true') task = 'asFile'
  return { format: 3, task, images: [], questions: questions.filter(Boolean), model: '', answer: '', notes: [] }
}

/** @param {SecondFormat} stored @returns {Evidence} */
function fromSecondFormat({ comparison, ...stored }) {
  const pastes = stored.notes.filter((note) => note.code === 'MEASURED_AS_PASTED')
  const images = stored.images.map((image) => {
    const paste = pastes.find(({ label, nominal }) => label === image.label && nominal.width === image.width)
    return { ...(stored.task === 'measure' ? withPreview(image) : image), given: paste?.pasted }
  })
  if (!comparison) return { ...stored, format: 3, images }

  const pastedSteps = pastes.flatMap((note) => note.shifts)
  const differences = comparison.differences.map(({ by: step, ...kept }, index) => {
    const asGiven = {
      ...kept,
      box: inGivenPixels(images[0], kept.box),
      otherBox: inGivenPixels(images[1], kept.otherBox),
      repeats: kept.repeats?.map((box) => inGivenPixels(images[0], box)),
      step: pastedSteps.find(({ number }) => number === index + 1)?.by ?? step,
      width: kept.width && inGivenPixels(images[0], [0, 0, kept.width, 0])[2],
    }
    return { ...kept, step, asGiven }
  })
  return { ...stored, format: 3, images, comparison: { ...comparison, differences, givenScale: comparison.scale } }
}

/** @param {EvidenceImage} image of a measure call, which once kept its preview as `shown` */
function withPreview({ shown, ...image }) {
  return { ...image, preview: shown?.[0] }
}

/**
 * A box of a call, in the pixels of the image as the person gave it.
 * @param {Partial<EvidenceImage>} image
 * @param {Box} box
 */
export function inGivenPixels({ width = 1, height = 1, given }, box) {
  const factor = given ? Math.max(given.width, given.height) / Math.max(width, height) : 1
  return /** @type {Box} */ (box.map((length) => Math.round(length * factor)))
}

/**
 * What the chat model wrote to name an image, fit to be stored and shown. A URL's query or login may hold a secret.
 * @param {string} name
 */
export function labelOf(name) {
  if (/^\W*data:/i.test(name)) return 'data URL'
  const isUrl = /^\W*https?:\/\//i.test(name)
  return shortened(isUrl ? name.replace(/[?#].*/s, '').replace(/\/\/[^/]*@/, '//') : name)
}

/**
 * Leaves out the middle of a long text, since a path's end says the most.
 * @param {string} text
 */
export function shortened(text) {
  if (text.length <= LONGEST_NAME) return text
  return `${text.slice(0, LONGEST_NAME / 2)}…${text.slice(-LONGEST_NAME / 2)}`.toWellFormed()
}

/** @param {FirstFormat} stored @param {Record<string, unknown>} args @returns {Evidence} */
function oldAnswer({ question, notes, steppedAside, measured, differences, ...kept }, args) {
  const asked = askedIn(args)
  /** @type {Evidence} */
  const call = { ...asked, ...kept, notes: notes.map((text) => ({ code: 'TEXT', text })) }
  // Several questions were stored as one numbered text.
  if (question && asked.questions.length < 2) call.questions = [question]
  if (steppedAside) return { ...call, answer: '', steppedAside: { paths: [] } }
  if (!measured) return call

  const [measurement, ...answer] = call.answer.split(MODEL_SAYS)
  const legacy = { measurement, boxes: differences }
  return { ...call, task: 'measure', images: call.images.map(withPreview), answer: answer.join(MODEL_SAYS), legacy }
}

/** @param {string} message @param {Record<string, unknown>} args @returns {Evidence} */
function oldFailure(message, args) {
  const [, measurement] = MEASUREMENT_STANDS.exec(message) ?? []
  const [, said, code] = FAILURE_END.exec(message) ?? []
  const text = message.replace(MEASUREMENT_STANDS, '').replace(FAILURE_END, '')
  if (text === CANCELLED) return { ...askedIn(args), failure: { code: 'ABORTED', values: {} }, legacy: { measurement } }
  return { ...askedIn(args), legacy: { measurement, failure: { code, text, said } } }
}

/**
 * A file of describe mode. Through 0.2.0 it held the text as the chat model got it, between two lines of ours.
 * @param {string} content
 * @returns {StoredDescription}
 */
export function storedDescription(content) {
  const old = /^\[Image attachment=[^\n]*\n(.*?)( \[cut off here\])?\n\[End of image\]$/s.exec(content)
  return old ? { text: old[1], cutOff: Boolean(old[2]) } : JSON.parse(content)
}
