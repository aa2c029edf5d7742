// Why a call failed, as a code and its values. It holds no sentence: types/evidence.d.ts says who words it.

/** @template {keyof Failures} Code */
export class Failure extends Error {
  /** @param {Code} code @param {Failures[Code]} values */
  constructor(code, values) {
    super(code)
    this.code = code
    this.values = values
  }
}

/** @param {unknown} error @param {AbortSignal} [signal] @returns {FailureData} */
export function failureData(error, signal) {
  if (signal?.aborted) return { code: 'ABORTED', values: {} }
  if (error instanceof Failure) return { code: error.code, values: error.values }
  return { code: 'INTERNAL', values: { detail: messageOf(error) } }
}

/** @param {unknown} error */
export function messageOf(error) {
  return error instanceof Error ? error.message : String(error)
}
