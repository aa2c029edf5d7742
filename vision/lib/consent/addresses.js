// Which addresses are public. The ranges are those that DSH's web tool refuses; it offers plugins no way to ask.

import { BlockList, isIP } from 'node:net'

const RESERVED = ranges(`
  0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24 192.0.2.0/24
  192.31.196.0/24 192.52.193.0/24 192.88.99.0/24 192.168.0.0/16 192.175.48.0/24 198.18.0.0/15 198.51.100.0/24
  203.0.113.0/24 224.0.0.0/3 2001::/23 2001:db8::/32 2002::/16 2620:4f:8000::/48 3fff::/20`)
// A list takes an IPv4 address and its IPv6 spelling, ::ffff:a.b.c.d, for the same.
const ASSIGNED = ranges('0.0.0.0/0 2000::/3')
const LOOPBACK = ranges('127.0.0.0/8 0.0.0.0/32 ::/127')
const PROXY_STAND_INS = ranges('198.18.0.0/15') // Clash answers with these for every site
const LOCAL_NAME = /^[^.]*$|\.(localhost|local|lan|internal|home\.arpa)$/

/** @param {string} host a URL's hostname @param {string[]} answers the addresses that DNS gave for it */
export function isPublic(host, answers) {
  const name = bare(host)
  if (isIP(name)) return isPublicAddress(name)
  // These never belong to a public site, whatever a proxy would make of them.
  if (LOCAL_NAME.test(name)) return false
  return answers.every((address) => isPublicAddress(address) || holds(PROXY_STAND_INS, address))
}

/** @param {string} host a URL's hostname */
export function isLoopback(host) {
  const name = bare(host)
  return isIP(name) ? holds(LOOPBACK, name) : /(^|\.)localhost$/.test(name)
}

/** Without an IPv6 address's brackets, or a name's final dot. @param {string} host */
function bare(host) {
  return host.replace(/^\[|\]$|\.+$/g, '')
}

/** @param {string} address */
function isPublicAddress(address) {
  return holds(ASSIGNED, address) && !holds(RESERVED, address)
}

/** @param {BlockList} list @param {string} address */
function holds(list, address) {
  return list.check(address, familyOf(address))
}

/** @param {string} address */
function familyOf(address) {
  return isIP(address) === 6 ? 'ipv6' : 'ipv4'
}

/** @param {string} subnets */
function ranges(subnets) {
  const list = new BlockList()
  for (const subnet of subnets.trim().split(/\s+/)) {
    const [address, bits] = subnet.split('/')
    list.addSubnet(address, Number(bits), familyOf(address))
  }
  return list
}

/** The proxies that the environment names. */
export function proxies() {
  return Object.entries(process.env).flatMap(([name, value]) => (value && /^https?_proxy$/i.test(name) ? [value] : []))
}
