/**
 * Why a call failed, as a code and its values. It holds no sentence: types/evidence.d.ts says who words it.
 * @template {keyof Failures} Code
 */
export class Failure extends Error {
  /** @param {Code} code @param {Failures[Code]} values */
  constructor(code, values, { said = '', partial = '' } = {}) {
    // TEMPORARY, until every caller passes values.
    const text = [values, said && `The provider said: ${said.replace(/\s+/g, ' ')}`, `(code: ${code})`]
    super(typeof values === 'string' ? text.filter(Boolean).join('\n') : code)
    this.code = code
    this.values = values
    this.partial = partial
  }
}

/**
 * Whatever was thrown, as data that can be stored.
 * @param {unknown} error
 * @param {AbortSignal} [signal] once it has aborted, any error counts as the cancel
 * @returns {FailureData}
 */
export function failureData(error, signal) {
  if (signal?.aborted) return { code: 'ABORTED', values: {} }
  if (error instanceof Failure) return { code: error.code, values: error.values }
  return { code: 'INTERNAL', values: { detail: messageOf(error) } }
}

/** @param {unknown} error */
export function messageOf(error) {
  return error instanceof Error ? error.message : String(error)
}
