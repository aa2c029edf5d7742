// Runs the test look for `dsh-patcher doctor --live`.

import { failureData } from '../host/failure.js'
import { askedIn } from '../host/formats.js'
import { defaultChat } from '../host/route.js'
import { testLook } from '../model/test-look.js'
import { evidenceInWords } from '../tool/sentences.js'
import { serveRequests } from './requests.js'

/** @param {Context} ctx */
export function serveTestRequests(ctx) {
  serveRequests(ctx, 'test', async () => {
    const look = await testLook(ctx, { chat: defaultChat(ctx) }).catch((error) => ({ failure: failureData(error) }))
    const failure = /** @type {FailureData | undefined} */ (look.failure)
    const explanation = failure && evidenceInWords(ctx, { ...askedIn({}), failure }).answer
    return JSON.stringify({ ...look, explanation })
  })
}
