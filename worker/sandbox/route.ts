// Decides where, if anywhere, one connection out of the sandbox may go.
import type { LookupAddress } from 'node:dns';
import { lookup } from 'node:dns/promises';
import { networkInterfaces } from 'node:os';
import ipaddr from 'ipaddr.js';
import { type HostRules, isLoopback, spell, type Target } from './hosts.ts';

export interface Blocked {
  /** As a rule that allowed it would spell it. */
  host: string;
  /** `private` and `unlisted` are for a person to decide. */
  why: 'denied' | 'private' | 'unlisted';
}

const WEB_PORTS = [80, 443];

const bare = (host: string) => host.replace(/^\[|\]$/g, '');

function isThisMachine(address: string): boolean {
  const ip = ipaddr.process(address);
  const own = Object.values(networkInterfaces()).flatMap((list = []) => list.map((each) => each.address));
  return ['loopback', 'unspecified'].includes(ip.range()) || own.includes(ip.toString());
}

const isPrivate = (address: string) => ipaddr.process(address).range() !== 'unicast' || isThisMachine(address);

/** Connect to the addresses that come back and no others: a second look-up could give a different answer. */
export async function route(
  target: Target,
  rules: HostRules,
  gateways: Target[] = [],
): Promise<LookupAddress[] | Blocked> {
  const blocked = (why: Blocked['why']): Blocked => ({
    host: why !== 'private' && WEB_PORTS.includes(target.port) ? target.host : spell(target),
    why,
  });
  const standing = rules.standingOf(target);
  const name = bare(target.host);
  const onThisPort = gateways.filter(({ port }) => port === target.port).map(({ host }) => host);
  const onGatewayPort = onThisPort.length > 0;
  if (standing === 'denied' || onThisPort.includes(target.host) || (onGatewayPort && isLoopback(target.host)))
    return blocked('denied');
  // Not looked up, since a name can carry data to whoever answers for it.
  if (standing === 'unlisted')
    return blocked(isLoopback(target.host) || (ipaddr.isValid(name) && isPrivate(name)) ? 'private' : 'unlisted');

  const found = await lookup(name, { all: true });
  for (const { address } of found) {
    const ip = ipaddr.process(address);
    const host = ip.kind() === 'ipv6' ? `[${ip}]` : `${ip}`;
    if (rules.standingOf({ ...target, host }) === 'denied') return blocked('denied');
    if (onGatewayPort && isThisMachine(address)) return blocked('denied');
    if (standing !== 'named' && isPrivate(address)) return blocked('private');
  }
  return found;
}
