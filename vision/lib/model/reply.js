// Reads a vision model's reply: the answer without reasoning and control tokens, and a structured answer's fields.

/** The marks that open and close reasoning, by the families of model that write them. */
const REASONING_MARKS = [
  ['<think>', '</think>'], // Qwen, GLM, DeepSeek and most others
  ['<thinking>', '</thinking>'],
  ['<thought>', '</thought>'], // Gemini and Gemma, through Google's API
  ['<|channel>thought', '<channel|>'], // Gemma
  ['<|channel|>analysis<|message|>', '<|channel|>final<|message|>'], // OpenAI's open models
  ['<|begin_of_thought|>', '<|end_of_thought|>'],
  ['◁think▷', '◁/think▷'], // Kimi
  ['[THINK]', '[/THINK]'], // Mistral
]
/** A token such as <|im_end|>, DeepSeek's <｜end▁of▁sentence｜>, Gemma's <turn|>, or an end mark without bars. */
const TOKEN = String.raw`<\|?\w+\|>|<｜[\w▁]+｜>|<end_of_turn>|<end_of_utterance>|<eos>|</s>`
/** Not one that starts a sentence, or another speaker's turn: the image shows those. */
const LEADING_TOKENS = new RegExp(String.raw`^(<\|im_start\|>assistant\s|(${TOKEN})(?! |user|system))+`)
/** Not one that completes a sentence, as in "It reads: <|im_end|>". */
const TRAILING_TOKENS = new RegExp(String.raw`(?<![a-z:] )((${TOKEN})\s*)+$`)
/** The signs of transcribed markup: a line that starts with a token, or the HTML tag that </s> closes. */
const TRANSCRIPT = new RegExp(`^(${TOKEN})|<s>`, 'm')
/** GLM and Qwen put these round a short answer or a position. Code in backticks is matched only to be skipped. */
const BOX =
  /(`[^`]*`)|<\|(?:begin_of_box|box_start|object_ref_start)\|>(.*?)<\|(?:end_of_box|box_end|object_ref_end)\|>/gs
const ANSWER_TAGS = /^\s*<answer>(.*)<\/answer>$/s

/**
 * Separates the answer from the model's reasoning and control tokens.
 * An image can show such marks too, so they are removed only from the places where a model writes them.
 * @param {string} text all that the model wrote
 */
export function answerIn(text) {
  const spoken = afterReasoning(trimmed(text))
  const unboxed = spoken.replace(BOX, (_, code, boxed) => code ?? boxed)
  const inner = trimmed(unboxed.replace(LEADING_TOKENS, '').replace(TRAILING_TOKENS, ''))
  const answer = TRANSCRIPT.test(inner) ? unboxed : inner
  return { answer: trimmed(answer.replace(ANSWER_TAGS, '$1')), thought: spoken !== trimmed(text) }
}

/**
 * Removes blank lines at the start and all white space at the end. The first line keeps its indent, unless that is
 * the one space that many models write before an answer of one line.
 * @param {string} text
 */
function trimmed(text) {
  return text.trimEnd().replace(/^\s*\n|^ (?=\S.*$)/, '')
}

/** @param {string} text @returns {string} */
function afterReasoning(text) {
  for (const [open, close] of REASONING_MARKS) {
    if (!text.trimStart().startsWith(open)) continue
    const end = text.indexOf(close)
    if (end >= 0) return afterReasoning(trimmed(text.slice(end + close.length)))
    // The model never got to its answer, unless this is a sentence about the mark: "<think> is the first word."
    return text.trimStart().startsWith(`${open} `) ? text : ''
  }
  // Some chat templates open the block themselves, so that only its closing line is sent.
  const [before, ...after] = text.split('\n</think>\n')
  const isQuoted = before.includes('<think>') || before.includes('```')
  return after.length === 0 || isQuoted ? text : trimmed(after.join('\n</think>\n'))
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

/**
 * Parses JSON that may have prose round it, trailing commas, or raw line breaks in its strings.
 * @param {string} text
 */
function objectIn(text) {
  const stringOrTrailingComma = /"(?:[^"\\]|\\.)*"|,(?=\s*[}\]])/gs
  const repaired = text
    .slice(text.indexOf('{'), text.lastIndexOf('}') + 1)
    .replace(stringOrTrailingComma, (match) =>
      match === ',' ? '' : match.replace(/\r?\n/g, '\\n').replaceAll('\t', '\\t'),
    )
  try {
    return JSON.parse(repaired)
  } catch {
    return {}
  }
}

/** @param {unknown} value */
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
