// The tool's arguments: their schema, and a reading of them that forgives form but never ignores meaning.

import { Failure } from '../host/failure.js'
import { MAX_IMAGES, tooManyImages } from '../images/fit.js'

const MAX_QUESTIONS = 12
const MAX_CHARACTERS = 8000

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

/** @param {Record<string, any>} args @returns {Call} */
export function readArguments(args) {
  const known = Object.keys(PARAMETERS.properties)
  const unknown = Object.keys(args).filter((name) => !known.includes(name))
  if (typeof args === 'object' && unknown.length > 0) {
    const advice = `The arguments are ${known.join(', ')}. To crop or zoom, use region=[x, y, width, height].`
    throw bad(`There is no argument ${unknown.join(' or ')}, so nothing was done. ${advice}`)
  }
  const names = [args.image_path, listOf(args.compare_with)].flat()
  if (names.length === 0 || !names.every((name) => typeof name === 'string' && name.trim()))
    throw bad('image_path and each of compare_with must name an image, such as "latest".')
  if (names.length > MAX_IMAGES) throw tooManyImages()
  if (typeof (args.model ?? '') !== 'string') throw bad('model must be a string.')

  const call = {
    names,
    questions: questionsOf(listOf(args.question)),
    region: regionOf(args.region),
    model: args.model || undefined,
    measure: flag(args, 'measure'),
    asFile: flag(args, 'as_file'),
    followUp: flag(args, 'follow_up'),
    structured: flag(args, 'structured'),
  }
  if (call.asFile && (call.region || call.measure || call.questions.length > 0))
    throw bad('as_file gives the whole image and does not look at it. Call again without region, measure and question.')
  return call
}

/** @param {string} advice */
function bad(advice) {
  return new Failure('BAD_ARGUMENTS', advice)
}

/** @param {Record<string, unknown>} args @param {string} name */
function flag(args, name) {
  const word = String(args[name] || false).toLowerCase()
  if (word !== 'true' && word !== 'false') throw bad(`${name} must be true or false.`)
  return word === 'true'
}

/** Models also write a list as one item, as JSON in a string, or as an empty string. @param {any} value @returns {unknown[]} */
function listOf(value) {
  try {
    if (/^\s*\[\s*["\]]/.test(value)) value = JSON.parse(value)
  } catch {
    // It only began like a list.
  }
  return [value ?? []].flat().filter((item) => item !== '')
}

/** @param {unknown[]} questions */
function questionsOf(questions) {
  if (!questions.every((each) => typeof each === 'string')) throw bad('question must be a string or a list of strings.')
  if (questions.length > MAX_QUESTIONS || questions.join('').length > MAX_CHARACTERS)
    throw bad(`One call takes at most ${MAX_QUESTIONS} questions and 8,000 characters. Split them over several calls.`)
  return questions.map((each) => each.trim()).filter(Boolean)
}

/** A list of four numbers, also when written as text. @param {unknown} value @returns {Box | undefined} */
function regionOf(value) {
  const words = String(value ?? '').match(/[^\s,[\]()]+/g)
  if (!words) return undefined
  const [x, y, width, height] = words.map(Number)
  const isUsable = words.length === 4 && words.every((word) => Math.abs(Number(word)) < 2 ** 31)
  if (!isUsable || width < 1 || height < 1)
    throw bad('region must be [x, y, width, height] in pixels, not in fractions, and at least 1 wide and high.')
  return [Math.round(x), Math.round(y), Math.round(width), Math.round(height)]
}
