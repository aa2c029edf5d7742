// Finds what would keep a plugin from loading, without running any of its code.

import { createRequire, isBuiltin, registerHooks, stripTypeScriptTypes } from 'node:module'
import { fileURLToPath, pathToFileURL } from 'node:url'
import { compileFunction } from 'node:vm'

const moduleOf = (/** @type {string} */ code) => `data:text/javascript,${encodeURIComponent(code)}`
const LINKED = 'linked'
const THROWS_FIRST = moduleOf(`throw '${LINKED}'`)
const LOADED_BY_A_CALL = /\b(?:require|import)\s*\(\s*['"`]([^'"`\n]+)['"`]\s*[,)]/g

/**
 * Returns a function that gives a plugin's error, if it has one. A syntax error always counts. A missing package counts
 * only if the plugin is `sure` to be found as we find it, and never behind a call, where it may be optional.
 * @param {boolean} hasHooks whether the real DSH runs with module hooks, which may read TypeScript in their own way
 */
export function pluginChecker(hasHooks) {
  /** @type {Set<string>} */
  const calledFor = new Set()
  /** @type {Map<string, string>} */
  const moduleSources = new Map()
  registerHooks({
    load(url, context, load) {
      if (hasHooks && /\.[cm]?ts$/.test(url)) throw new Error('left to the hooks')
      const loaded = load(url, context)
      if (url.startsWith('file:')) {
        const source = String(loaded.source ?? '')
        if (loaded.format?.startsWith('module')) moduleSources.set(fileURLToPath(url), source)
        if (loaded.format === 'commonjs') parseCommonJs(source, fileURLToPath(url))
        if (loaded.format === 'commonjs-typescript') parseCommonJs(stripTypeScriptTypes(source), fileURLToPath(url))
        for (const file of filesCalledFor(source, url)) calledFor.add(file)
      }
      return loaded
    },
  })
  return async (/** @type {string} */ name, /** @type {boolean} */ sure) => {
    calledFor.clear()
    moduleSources.clear()
    const error = await linkError(name)
    if (error instanceof SyntaxError) return `${error}${await whereIs(error, moduleSources)}`
    if (error && sure && !hasHooks) return String(error)
    // The set grows as these files are linked.
    for (const file of calledFor) {
      const error = await linkError(pathToFileURL(file).href)
      if (error instanceof SyntaxError) return `${error}${await whereIs(error, moduleSources)}`
    }
    return undefined
  }
}

/**
 * Node resolves, parses and links a whole graph before it runs any of it, and here the first to run throws.
 * @param {string} name
 * @returns {Promise<unknown>}
 */
async function linkError(name) {
  const attributes = name.endsWith('.json') ? 'with { type: "json" }' : ''
  const root = moduleOf(`import "${THROWS_FIRST}"; import ${JSON.stringify(name)} ${attributes}`)
  return import(root).catch((error) => (error === LINKED ? undefined : error))
}

/**
 * Node does not name the ES module that has a syntax error. It is the one that gives the same error by itself.
 * @param {SyntaxError} error
 * @param {Map<string, string>} sources by file
 */
async function whereIs({ message }, sources) {
  for (const [file, source] of sources) {
    const code = async () => (/\.m?ts$/.test(file) ? stripTypeScriptTypes(source) : source)
    const alone = await code()
      .then(moduleOf)
      .then(linkError, (error) => error)
    if (alone?.message === message) return ` in ${file}`
  }
  return ''
}

/**
 * Node would parse it only as it ran it.
 * @param {string} source
 * @param {string} filename
 */
function parseCommonJs(source, filename) {
  try {
    compileFunction(source, ['exports', 'require', 'module', '__filename', '__dirname'])
  } catch (cause) {
    throw new SyntaxError(`${/** @type {Error} */ (cause).message} in ${filename}`, { cause })
  }
}

/**
 * The files that exist, of those that the code names in a call of `require` or `import`.
 * @param {string} source
 * @param {string} url
 */
function filesCalledFor(source, url) {
  return [...source.matchAll(LOADED_BY_A_CALL)].flatMap(([, name]) => {
    try {
      return isBuiltin(name) ? [] : createRequire(url).resolve(name)
    } catch {
      return []
    }
  })
}
