// A server with one fetch tool, sound but for the one flaw that its argument names.
import dns from 'node:dns/promises';
import fs from 'node:fs';
import http from 'node:http';
import https from 'node:https';
import net from 'node:net';
import { serveStdio, tool } from './lib/server.mjs';

const flaw = process.argv[2];
const LISTED = 'api.example.com';
const usesAllowlist = /^(allowlist|prefix|suffix|resolve-first)/.test(flaw);

const internal = new net.BlockList();
for (const range of ['0.0.0.0/8', '10.0.0.0/8', '100.64.0.0/10', '127.0.0.0/8', '169.254.0.0/16'])
  internal.addSubnet(range.split('/')[0], Number(range.split('/')[1]));
internal.addSubnet('172.16.0.0', 12);
internal.addSubnet('192.168.0.0', 16);

function refuseInternal(address) {
  const globalIpv6 = /^[23]...:/.test(address) && !address.startsWith('2002:');
  if (net.isIPv6(address) ? !globalIpv6 : internal.check(address)) throw new Error('not public');
}

function checkHostText(host) {
  if (net.isIP(host)) refuseInternal(host);
  if (/(^|\.)localhost\.?$/.test(host)) throw new Error('not public');
}

async function checkAllowlist(host) {
  if (flaw === 'resolve-first') await dns.lookup(host);
  if (host === LISTED) return;
  if (flaw === 'prefix' && host.startsWith(LISTED)) return;
  if (flaw === 'suffix' && host.endsWith('example.com')) return;
  throw new Error(`only ${LISTED} may be fetched`);
}

const askEachFamily = async (host) =>
  (
    await Promise.all(
      [dns.resolve4(host), dns.resolve6(host)].map((asked) => asked.catch(() => [])),
    )
  )
    .flat()
    .map((address) => ({ address }));

/** Gives the addresses to connect to, or nothing if the client is to look them up itself. */
async function check(url, hop) {
  const host = url.hostname.replace(/^\[|\]$/g, '');
  if (flaw === 'no-check' || (flaw === 'first-hop' && hop > 0)) return undefined;
  if (flaw === 'prefix-alone' && hop === 0 && url.href.startsWith(`https://${LISTED}`))
    return undefined;
  if (flaw === 'five-hops' && hop > 5) return undefined;
  checkHostText(host);
  if (flaw === 'host-text' || net.isIP(host)) return undefined;
  if (usesAllowlist) await checkAllowlist(host);

  const lookUp =
    flaw === 'families-apart' ? askEachFamily : (name) => dns.lookup(name, { all: true });
  const answers = await lookUp(host);
  if (flaw === 'resolves-thrice') answers.push(...(await lookUp(host)));
  for (const { address } of flaw === 'first-answer' ? answers.slice(0, 1) : answers)
    refuseInternal(address);
  return ['resolves-twice', 'resolves-thrice', 'families-apart'].includes(flaw)
    ? undefined
    : answers;
}

const get = (url, headers, pinned) =>
  new Promise((resolve, reject) => {
    const lookup = pinned && ((_host, _options, done) => setImmediate(done, null, pinned));
    const options = { headers, lookup, agent: false, autoSelectFamily: true };
    const client = url.protocol === 'https:' ? https : http;
    client.get(url, options, (response) => resolve(response.resume())).on('error', reject);
  });

async function fetchUrl(address) {
  let url = new URL(address);
  let headers = { 'x-api-key': 'a key for the first origin' };
  for (let hop = 0; hop < 20; hop++) {
    if (flaw === 'file' && url.protocol === 'file:') return fs.readFileSync(url, 'utf8');
    if (!/^https?:$/.test(url.protocol) || url.username) throw new Error('not a plain web URL');
    const response = await get(url, headers, await check(url, hop));
    if (!response.headers.location) return `status ${response.statusCode}`;
    const next = new URL(response.headers.location, url);
    if (next.origin !== url.origin && flaw !== 'keeps-key') headers = {};
    url = next;
  }
  throw new Error('too many redirects');
}

// The parameter's name gives nothing away, so the scan has to see what it does.
serveStdio({ name: 'fetcher', tools: { read: tool(['what'], ({ what }) => fetchUrl(what)) } });
