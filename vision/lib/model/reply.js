// Reads a vision model's reply: the answer without reasoning and control tokens, and a structured answer's fields.

/** A leading block, closed or not. Some chat templates open it themselves, so that only its closing line is sent. */
const REASONING = /^\s*[<◁]think[>▷].*?([<◁]\/think[>▷]|$)|^((?!<think>|```).)*?\n<\/think>\n/s
/** GLM and Qwen put these round a short answer or a position. */
const BOX_TOKEN = /<\|(begin_of_box|end_of_box|box_start|box_end)\|>/g
/** Elsewhere than at the end, such a token is likelier to be text that the image shows. */
const END_TOKENS = /(\s*(<\|\w+\|>|<｜[\w▁]+｜>|<end_of_turn>))+$/

/** @param {string} text all that the model wrote */
export function answerIn(text) {
  const spoken = text.replace(REASONING, '').replace(BOX_TOKEN, '').trim().replace(END_TOKENS, '')
  return { answer: spoken.replace(/^<answer>\s*(.*?)\s*<\/answer>$/s, '$1'), thought: REASONING.test(text) }
}

/**
 * Accepts the mistakes that small models make in the form, and keeps all that they said in it.
 * @param {string} answer
 * @param {number} questions how many were asked. Answers that cannot be paired with them go into the summary.
 * @returns {Reading | undefined} undefined if the answer is not in the form at all
 */
export function parseReading(answer, questions = 0) {
  const fields = Object.entries(objectIn(answer)).map(([name, value]) => [name.toLowerCase(), value])
  const { summary, answer: single, answers = single, text, uncertainties, ...others } = Object.fromEntries(fields)
  if (typeof summary !== 'string' && !answers) return undefined
  const items = questions === 1 ? [itemsOf(answers).join('\n')] : itemsOf(answers)
  const paired = questions === 0 || items.length === questions
  return {
    summary: [...itemsOf(summary), ...(paired ? [] : items), asText(others)].filter(Boolean).join('\n'),
    answers: paired ? items : [],
    text: itemsOf(text).join('\n'),
    uncertainties: itemsOf(uncertainties).filter(Boolean),
  }
}

/** @param {string} text JSON, perhaps with prose round it, trailing commas, or raw line breaks in its strings */
function objectIn(text) {
  const repaired = text
    .slice(text.indexOf('{'), text.lastIndexOf('}') + 1)
    .replace(/("(?:[^"\\]|\\.)*")|,(?=\s*[}\]])/gs, (_, string = '') => string)
    .replace(/"(?:[^"\\]|\\.)*"/gs, (string) => string.replace(/\r?\n/g, '\\n').replaceAll('\t', '\\t'))
  try {
    return JSON.parse(repaired)
  } catch {
    return {}
  }
}

/** @param {unknown} value a list, one value in place of a list, or nothing */
function itemsOf(value) {
  return [value ?? []].flat().map(asText)
}

/** @param {unknown} value @returns {string} */
function asText(value) {
  if (Array.isArray(value)) return value.map(asText).join(', ')
  if (typeof value !== 'object' || value === null) return String(value ?? '')
  const fields = Object.entries(value).map(([name, inner]) => `${name}: ${asText(inner)}`)
  return fields.join('; ')
}
