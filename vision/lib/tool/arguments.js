// The tool's arguments: their schema, and a parser that accepts the forms that models write and refuses the rest.

import { Failure } from '../host/failure.js'
import { MAX_IMAGES } from '../images/fit.js'

const LIMITS = { questions: 12, characters: 8000 }
const JSON_LIST_START = /^\s*\[\s*["\]]/

export const PARAMETERS = {
  type: 'object',
  required: ['image_path'],
  properties: {
    image_path: {
      type: 'string',
      description: 'An attachment id or its first digits, "latest", "all", a file path, an http(s) URL or a data URL.',
    },
    question: {
      oneOf: [{ type: 'string' }, { type: 'array', items: { type: 'string' } }],
      description: 'What to find out: one question, or a list of up to 12. Leave it out for a full description.',
    },
    compare_with: {
      type: 'array',
      items: { type: 'string' },
      description: 'Further images, named like image_path. They are shown as Image 2, Image 3 and so on.',
    },
    region: {
      type: 'array',
      items: { type: 'number' },
      description:
        'Zoom in on [x, y, width, height], in the pixels of image_path. Use it for small text and fine detail. ' +
        'With compare_with, the same part of each.',
    },
    measure: {
      type: 'boolean',
      description:
        'Exact and free, with no model. With one image in compare_with: what differs, with regions, colours and ' +
        'shifts. Alone: the main colours. Add a question only to have the differences put in words.',
    },
    as_file: {
      type: 'boolean',
      description: 'Instead of looking at an attachment, return the path of a file that holds it, for you to copy.',
    },
    model: { type: 'string', description: 'Another vision model for this call only, as a model id or provider/model.' },
    follow_up: {
      type: 'boolean',
      description: 'Show the vision model its earlier questions and answers about these images.',
    },
    structured: {
      type: 'boolean',
      description: 'Return a summary, one answer a question, the text found and the uncertainties.',
    },
  },
}

/** @param {Record<string, unknown>} args @returns {Call} */
export function readArguments(args) {
  const unknown = Object.keys(args).filter((name) => !Object.hasOwn(PARAMETERS.properties, name))
  if (typeof args === 'object' && unknown.length > 0)
    throw new Failure('BAD_ARGUMENTS', { cause: 'UNKNOWN_ARGUMENT', names: unknown })
  const names = [args.image_path, listOf(args.compare_with)].flat()
  if (names.length === 0 || !names.every(isString) || !names.every((name) => name.trim())) throw wrongType('image_path')
  if (names.length > MAX_IMAGES) throw new Failure('TOO_MANY_IMAGES', { limit: MAX_IMAGES })
  const model = args.model ?? ''
  if (!isString(model)) throw wrongType('model')

  const call = {
    names,
    questions: questionsOf(listOf(args.question)),
    region: regionOf(args.region),
    model: model || undefined,
    measure: flag(args, 'measure'),
    asFile: flag(args, 'as_file'),
    followUp: flag(args, 'follow_up'),
    structured: flag(args, 'structured'),
  }
  if (call.asFile && (call.region || call.measure || call.questions.length > 0))
    throw new Failure('BAD_ARGUMENTS', { cause: 'AS_FILE_LOOKS' })
  return call
}

/** @param {unknown} value */
const isString = (value) => typeof value === 'string'

/** @param {string} name */
const wrongType = (name) => new Failure('BAD_ARGUMENTS', { cause: 'WRONG_TYPE', name })

/** @param {Record<string, unknown>} args @param {string} name */
function flag(args, name) {
  const word = String(args[name] || false).toLowerCase()
  if (word !== 'true' && word !== 'false') throw wrongType(name)
  return word === 'true'
}

/**
 * Models also write a list as one item, as JSON in a string, or as an empty string.
 * @param {unknown} value
 * @returns {unknown[]}
 */
function listOf(value) {
  try {
    if (isString(value) && JSON_LIST_START.test(value)) value = JSON.parse(value)
  } catch {
    // It only began like a list.
  }
  return [value ?? []].flat().filter((item) => item !== '')
}

/** @param {unknown[]} questions */
function questionsOf(questions) {
  if (!questions.every(isString)) throw wrongType('question')
  if (questions.length > LIMITS.questions || questions.join('').length > LIMITS.characters)
    throw new Failure('BAD_ARGUMENTS', { cause: 'TOO_MANY_QUESTIONS', ...LIMITS })
  return questions.map((each) => each.trim()).filter(Boolean)
}

/** @param {unknown} value @returns {Box | undefined} */
function regionOf(value) {
  const words = String(value ?? '').match(/[^\s,[\]()]+/g)
  if (!words) return undefined
  const [x, y, width, height] = words.map(Number)
  const isUsable = words.length === 4 && words.every((word) => Math.abs(Number(word)) < 2 ** 31)
  if (!isUsable || width < 1 || height < 1) throw wrongType('region')
  return [Math.round(x), Math.round(y), Math.round(width), Math.round(height)]
}
