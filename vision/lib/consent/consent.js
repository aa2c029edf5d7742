// The chat model can be steered by what it reads, so only the user can open another provider or a private address.

import { win32 } from 'node:path'
import { logOf } from '../host/conversation.js'
import { Failure } from '../host/failure.js'
import { imageModels } from '../host/models.js'

/** What the user has approved during a call, so that it asks once. @type {WeakMap<Execution, string[]>} */
const approved = new WeakMap()

/** @param {Context} ctx @param {Execution | undefined} exec @param {ModelInfo} route another provider's */
export async function allowRoute(ctx, exec, route) {
  const name = `${route.provider}/${route.id}`
  const words = userWords(ctx, exec?.agent?.session)
  if (namesModel(words, name)) return
  // An id alone will do, unless it could be an ordinary word or could mean another provider's model.
  if (/[^a-z]/i.test(route.id) && namesModel(words, route.id) && !(await offeredElsewhere(ctx, route))) return
  const question = {
    en: `Send this call's images and questions to ${name}? It is not your chosen vision provider.`,
    zh: `是否将本次调用的图片和问题发送给 ${name}？它不是你选定的视觉服务商。`,
  }
  if (await approves(ctx, exec, name, question)) return
  throw new Failure(
    'NOT_APPROVED',
    `Nothing was sent: ${name} is not the chosen vision provider, and the user has neither named nor approved it. ` +
      'Leave model out to use the chosen one. The user can allow it by writing that name in a message.',
  )
}

/** @param {Context} ctx @param {Execution} exec @param {URL} url one that is not public */
export async function allowAddress(ctx, exec, url) {
  if (namesOrigin(userWords(ctx, exec.agent?.session), url)) return
  const shown = `${url.origin}${url.pathname.slice(0, 200)}`
  const question = {
    en: `Fetch an image from ${shown} for the vision model? This address is on your machine or a private network.`,
    zh: `是否从 ${shown} 获取图片并交给视觉模型？该地址位于本机或内网。`,
  }
  if (await approves(ctx, exec, url.origin, question)) return
  throw new Failure(
    'NOT_APPROVED',
    `${url.origin} was not contacted: it is not a public address, and the user has neither named nor approved it. ` +
      'Do not try another way to it. The user can allow it by writing that address in a message.',
  )
}

/** Windows logs in, as the user, to any computer that a path names. @param {Context} ctx @param {Execution} exec @param {string} path @param {string} cwd */
export async function allowWindowsPath(ctx, exec, path, cwd) {
  const computer = computerOf(win32.resolve(cwd, path))
  if (!computer || computer === computerOf(cwd)) return
  const words = userWords(ctx, exec.agent?.session).toLowerCase()
  if (words.includes(`\\\\${computer}\\`) || words.includes(`file://${computer}/`)) return
  const question = {
    en: `Read an image from the computer ${computer}? Windows would log in there as you.`,
    zh: `是否从计算机 ${computer} 读取图片？Windows 会以你的身份登录该计算机。`,
  }
  if (await approves(ctx, exec, computer, question)) return
  throw new Failure(
    'NOT_APPROVED',
    `${computer} was not contacted: it is another computer, and the user has neither named nor approved it. ` +
      'The user can allow it by writing that path in a message.',
  )
}

/** Nothing for a path on a drive. @param {string} path */
function computerOf(path) {
  return /^\\\\(?![?.]\\[a-z]:)(?:[?.]\\UNC\\)?([^\\]+)/i.exec(path)?.[1]?.toLowerCase()
}

/** What the user typed into this conversation, or into the one that started it. @param {Context} ctx @param {Session | undefined} session @returns {string} */
export function userWords(ctx, session) {
  if (!session) return ''
  const log = logOf(session)
  const isSubagent = session.header.origin === 'subagent'
  // DSH files a subagent's prompt as the user's, and a fork copies it. Only what came from the page has an rpcId.
  const delegated = isSubagent || log.some(({ type }) => type === 'subagent/descriptor')
  const own = log
    .filter(({ type, data }) => type === 'user/message' && data.source?.kind === 'user')
    .filter(({ data }) => data.source.rpcId || !delegated)
    .flatMap(({ data }) => data.content)
    .flatMap((block) => (block.type === 'text' ? [block.text] : []))
  // What follows a slash command, such as /goal, is in no message.
  const commands = log.filter(({ type, data }) => type === 'command/run' && data.source?.kind === 'user')
  const parent = isSubagent ? ctx.get('sessions')?.get(session.header.parentSession) : undefined
  return [userWords(ctx, parent), ...own, ...commands.map(({ data }) => data.args ?? '')].join('\n')
}

/** @param {string} words @param {string} name */
export function namesModel(words, name) {
  return holdsWhole(words, name, '.:/')
}

/** With its scheme or with none, but with its port. @param {string} words @param {URL} url */
export function namesOrigin(words, url) {
  const withPort = `${url.hostname}:${url.port || (url.protocol === 'https:' ? 443 : 80)}`
  const spellings = [url.origin, `${url.protocol}//${withPort}`, withPort]
  // A bare name such as "router" may be an ordinary word.
  if (/^localhost$|[.:]/.test(url.host)) spellings.push(url.host)
  const withoutLogins = words.replace(/\/\/[\w.:%~!$&*+=-]*@/g, '//')
  return spellings.some((spelling) => holdsWhole(withoutLogins, spelling, '.:'))
}

/** @param {string} words @param {string} name @param {string} joiners the marks that can carry a name on, and can also end a sentence */
function holdsWhole(words, name, joiners) {
  const literal = name.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&')
  return new RegExp(`(?<![\\w@/-]|\\w\\.)${literal}(?![\\w@-]|[${joiners}]\\w)`, 'i').test(words)
}

/** @param {Context} ctx @param {ModelInfo} route */
async function offeredElsewhere(ctx, route) {
  const wanted = route.id.toLowerCase()
  for (const { id: provider } of ctx.llm.listProviders()) {
    if (provider === route.provider) continue
    const names = (await imageModels(ctx, provider)).flatMap(({ id }) => [id, `${provider}/${id}`])
    if (names.some((name) => name.toLowerCase() === wanted)) return true
  }
  return false
}

/** Asks through DSH's own prompt. Where nobody can answer, that is a no. @param {Context} ctx @param {Execution | undefined} exec @param {string} what @param {{en: string, zh: string}} question */
async function approves(ctx, exec, what, question) {
  if (!exec?.agent) return false
  if (approved.get(exec)?.includes(what)) return true
  const { agent, name: toolName, callId, signal } = exec
  const request = { agent, toolName, callId, signal, reason: question.en, displayReason: question }
  const outcome = await ctx.get('approval')?.request(request)
  signal.throwIfAborted()
  if (outcome !== 'allowed-once') return false
  approved.set(exec, [...(approved.get(exec) ?? []), what])
  return true
}
