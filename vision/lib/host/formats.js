// Reads stored calls of every release into today's form. This is the only place that parses our old sentences.
// The page loads this file too, so it imports nothing.

/** How 0.2.0 ended a failure's text. 0.1.0 gave no code. */
const FAILURE_END = /(?:\nThe provider said: (.*))?\n\(code: (\w+)\)$/
const MEASUREMENT_STANDS = /^The question was not answered, but the measurement stands:\n(.*?)\n\n/s
const MODEL_SAYS = '\n\nThe vision model says:\n'
const CANCELLED = 'The call was cancelled.'

/**
 * A call that has ended. Nothing if DSH kept only a successful call's text, as it does inside a program before 0.2.1.
 * @param {{meta?: StoredMeta, text?: string, isError?: boolean, args?: Record<string, unknown>}} result
 * @returns {Evidence | undefined}
 */
export function storedCall({ meta, text = '', isError = false, args = {} }) {
  const stored = meta?.deepseekVision
  if (stored) return 'format' in stored ? stored : oldAnswer(stored, args)
  return isError ? oldFailure(text.replace(/^Error: /, ''), args) : undefined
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
  return { format: 2, task, images: [], questions: questions.filter(Boolean), model: '', answer: '', notes: [] }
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
  return { ...call, task: 'measure', answer: answer.join(MODEL_SAYS), legacy: { measurement, boxes: differences } }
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
