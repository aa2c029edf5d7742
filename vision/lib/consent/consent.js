// The chat model can be steered by what it reads, so only the user can open another provider or a private address.

import { win32 } from 'node:path'
import { readChoices } from '../host/choices.js'
import { logOf } from '../host/conversation.js'
import { Failure } from '../host/failure.js'

// What the user has approved during a call, so that it asks only once.
/** @type {WeakMap<Execution, string[]>} */
const approved = new WeakMap()

/**
 * Throws unless the user has allowed this provider or approves now. A model's name in a message is not consent.
 * @param {Context} ctx
 * @param {Execution} exec
 * @param {ModelInfo} route
 */
export async function allowRoute(ctx, exec, { provider, id: model }) {
  if (readChoices(ctx).allow.includes(provider)) return
  const question = {
    en: `Send this call's images and questions to ${provider}/${model}? It is not your chosen vision provider.`,
    zh: `是否将本次调用的图片和问题发送给 ${provider}/${model}？它不是你选定的视觉服务商。`,
  }
  await requireApproval(ctx, exec, question, { cause: 'PROVIDER', provider, model })
}

/** @param {Context} ctx @param {Execution} exec @param {URL} url */
export async function allowAddress(ctx, exec, url) {
  if (namesOrigin(userWords(ctx, exec.agent?.session), url)) return
  const shown = `${url.origin}${url.pathname.slice(0, 200)}`
  const question = {
    en: `Fetch an image from ${shown} for the vision model? This address is on your machine or a private network.`,
    zh: `是否从 ${shown} 获取图片并交给视觉模型？该地址位于本机或内网。`,
  }
  await requireApproval(ctx, exec, question, { cause: 'ADDRESS', target: url.origin })
}

/** @param {Context} ctx @param {Execution} exec @param {string} path @param {string} cwd */
export async function allowWindowsPath(ctx, exec, path, cwd) {
  const computer = computerOf(win32.resolve(cwd, path))
  if (!computer || computer === computerOf(cwd)) return
  const words = userWords(ctx, exec.agent?.session).toLowerCase()
  if (words.includes(`\\\\${computer}\\`) || words.includes(`file://${computer}/`)) return
  const question = {
    en: `Read an image from the computer ${computer}? Windows would log in there as you.`,
    zh: `是否从计算机 ${computer} 读取图片？Windows 会以你的身份登录该计算机。`,
  }
  await requireApproval(ctx, exec, question, { cause: 'COMPUTER', target: computer })
}

/**
 * The computer in \\nas\share or \\?\UNC\nas\share. Undefined for a path on a drive, also as \\?\C:\.
 * @param {string} path
 */
function computerOf(path) {
  return /^\\\\(?![?.]\\[a-z]:)(?:[?.]\\UNC\\)?([^\\]+)/i.exec(path)?.[1]?.toLowerCase()
}

/**
 * What the user typed into this conversation, or into the one that started it.
 * @param {Context} ctx
 * @param {Session | undefined} session
 * @returns {string}
 */
export function userWords(ctx, session) {
  if (!session) return ''
  const log = logOf(session)
  const isSubagent = session.header.origin === 'subagent'
  // DSH logs a subagent's prompt as the user's, and a fork copies it. Only what came from the page has an rpcId.
  const delegated = isSubagent || log.some(({ type }) => type === 'subagent/descriptor')
  const fromUser = log.filter(({ data }) => data?.source?.kind === 'user')
  const messages = fromUser
    .filter(({ type, data }) => type === 'user/message' && (data.source.rpcId || !delegated))
    .flatMap(({ data }) => data.content)
    .flatMap((block) => (block.type === 'text' ? [block.text] : []))
  // What follows a slash command, such as /goal, is in no message.
  const commands = fromUser.filter(({ type }) => type === 'command/run').map(({ data }) => data.args ?? '')
  const parent = isSubagent ? ctx.get('sessions')?.get(session.header.parentSession) : undefined
  return [userWords(ctx, parent), ...messages, ...commands].join('\n')
}

/**
 * Whether the words hold the URL's host and port, and not as part of a longer address.
 * @param {string} words
 * @param {URL} url
 */
export function namesOrigin(words, url) {
  const withPort = `${url.hostname}:${url.port || (url.protocol === 'https:' ? 443 : 80)}`
  const spellings = [url.origin, `${url.protocol}//${withPort}`, withPort]
  // A bare name such as "router" may be an ordinary word.
  if (/^localhost$|[.:]/.test(url.host)) spellings.push(url.host)
  const anySpelling = spellings.map((each) => each.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&')).join('|')
  const withoutLogins = words.replace(/\/\/[\w.:%~!$&*+=-]*@/g, '//')
  const notAfterMore = String.raw`(?<![\w@/-]|\w\.)` // such as a subdomain or a path
  const notBeforeMore = String.raw`(?![\w@-]|[.:]\w)` // such as a further domain or another port
  return new RegExp(`${notAfterMore}(${anySpelling})${notBeforeMore}`, 'i').test(withoutLogins)
}

/**
 * Asks through DSH's approval prompt, and throws on anything but a yes, as when nobody is there to answer.
 * @param {Context} ctx
 * @param {Execution} exec
 * @param {ApprovalRequest['displayReason']} question
 * @param {ModelFailures['NOT_APPROVED']} subject
 */
async function requireApproval(ctx, exec, question, subject) {
  const earlier = approved.get(exec) ?? []
  if (earlier.includes(JSON.stringify(subject))) return
  const { agent, name: toolName, callId, signal } = exec
  const request = { agent, toolName, callId, signal, reason: question.en, displayReason: question }
  const outcome = agent && (await ctx.get('approval')?.request(request))
  signal.throwIfAborted()
  if (outcome !== 'allowed-once') throw new Failure('NOT_APPROVED', subject)
  approved.set(exec, [...earlier, JSON.stringify(subject)])
}
