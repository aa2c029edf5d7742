// Tells public addresses from private ones, by the ranges that DSH's web tool refuses. DSH has no service to ask.

import { BlockList, isIP } from 'node:net'

const isReserved = within(`
  0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24 192.0.2.0/24
  192.31.196.0/24 192.52.193.0/24 192.88.99.0/24 192.168.0.0/16 192.175.48.0/24 198.18.0.0/15 198.51.100.0/24
  203.0.113.0/24 224.0.0.0/3 2001::/23 2001:db8::/32 2002::/16 2620:4f:8000::/48 3fff::/20`)
const isAssigned = within('0.0.0.0/0 2000::/3')
const isLoopbackAddress = within('127.0.0.0/8 0.0.0.0/32 ::/127')
const isFakeIp = within('198.18.0.0/15') // the DNS of proxies such as Clash gives these for every site
/** A name with no dot, or under a domain that is kept for private networks. */
const LOCAL_NAME = /^[^.]*$|\.(localhost|local|lan|internal|home\.arpa)$/

/** @param {string} hostname @param {string[]} addresses */
export function isPublic(hostname, addresses) {
  const name = bare(hostname)
  if (isIP(name)) return isAssigned(name) && !isReserved(name)
  return !LOCAL_NAME.test(name) && addresses.every((each) => (isAssigned(each) && !isReserved(each)) || isFakeIp(each))
}

/** @param {string} host a URL's hostname */
export function isLoopback(host) {
  const name = bare(host)
  return isIP(name) ? isLoopbackAddress(name) : /(^|\.)localhost$/.test(name)
}

/** The proxies that the environment names. */
export function proxies() {
  return Object.entries(process.env).flatMap(([name, value]) => (value && /^https?_proxy$/i.test(name) ? [value] : []))
}

/**
 * A hostname without an IPv6 address's brackets, or a name's final dot.
 * @param {string} host
 */
function bare(host) {
  return host.replace(/^\[|\]$|\.+$/g, '')
}

/**
 * A test for membership in these subnets. It treats an IPv4 address and its IPv6 spelling, ::ffff:a.b.c.d, alike.
 * @param {string} subnets
 */
function within(subnets) {
  const familyOf = (/** @type {string} */ address) => (isIP(address) === 6 ? 'ipv6' : 'ipv4')
  const list = new BlockList()
  for (const [address, bits] of subnets.match(/\S+/g)?.map((subnet) => subnet.split('/')) ?? []) {
    list.addSubnet(address, Number(bits), familyOf(address))
  }
  return (/** @type {string} */ address) => list.check(address, familyOf(address))
}
