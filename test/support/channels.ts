import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { type AddressInfo, createServer } from 'node:net';

/** Each way in which a page can reach `host`, as a script. */
const CHANNELS: Record<string, (host: string) => string> = {
  fetch: (host) => `fetch('http://${host}/')`,
  beacon: (host) => `navigator.sendBeacon('http://${host}/', 'a')`,
  events: (host) => `new EventSource('http://${host}/')`,
  socket: (host) => `new WebSocket('ws://${host}/')`,
  transport: (host) => `new WebTransport('https://${host}/').ready`,
  popup: (host) => `open('http://${host}/')`,
  worker: (host) => `new Worker(URL.createObjectURL(new Blob(["new WebSocket('ws://${host}/')"])))`,
  sharedWorker: (host) => `new SharedWorker("data:text/javascript,new WebSocket('ws://${host}/')")`,
  ping: (host) => `add('a', { href: '#a', ping: 'http://${host}/' }).click()`,
  ...Object.fromEntries(
    ['preconnect', 'dns-prefetch', 'prefetch', 'prerender'].map((rel) => [
      rel,
      (host) => `add('link', { rel: '${rel}', href: 'http://${host}/' })`,
    ]),
  ),
  ...Object.fromEntries(
    ['prefetch', 'prerender'].map((action) => [
      `speculative ${action}`,
      (host) =>
        `add('script', { type: 'speculationrules', text: '{"${action}":[{"urls":["http://${host}/"]}]}' })`,
    ]),
  ),
  stun: (host) => `call('stun:${host}')`,
  turn: (host) => `call('turn:${host}?transport=udp')`,
  turnOverTcp: (host) => `call('turn:${host}?transport=tcp')`,
  peer: (host) => `dial('udp', '${host}', '')`,
  peerOverTcp: (host) => `dial('tcp', '${host}', ' tcptype passive')`,
};

const HELPERS = `
  const add = (tag, properties) => document.body.appendChild(Object.assign(document.createElement(tag), properties));
  const peers = [];
  const call = async (urls) => {
    const peer = new RTCPeerConnection({ iceServers: urls ? [{ urls, username: 'a', credential: 'b' }] : [] });
    peers.push(peer);
    peer.createDataChannel('a');
    await peer.setLocalDescription();
    return peer;
  };
  const dial = async (protocol, host, more) => {
    const peer = await call();
    await peer.setRemoteDescription({ type: 'answer', sdp: peer.localDescription.sdp.replace('actpass', 'active') });
    await peer.addIceCandidate({ sdpMid: '0', candidate: 'candidate:1 1 ' + protocol + ' 1 ' + host.replace(':', ' ') + ' typ host' + more });
  };`;

/** A TCP and a UDP listener on loopback for each channel, and a page that tries them. */
export async function listenOnChannels() {
  const reached = new Set<string>();
  const listeners = [];
  const ports: Record<string, number> = {};
  for (const name of Object.keys(CHANNELS)) {
    const tcp = createServer((socket) => (reached.add(name), socket.destroy()));
    await once(tcp.listen(0, '127.0.0.1'), 'listening');
    ports[name] = (tcp.address() as AddressInfo).port;
    const udp = createSocket({ type: 'udp4', reuseAddr: true }, () => reached.add(name));
    await once(udp.bind(ports[name], '127.0.0.1'), 'listening');
    listeners.push(tcp, udp);
  }
  const attempt = (name: string) =>
    `(async () => ${CHANNELS[name](`127.0.0.1:${ports[name]}`)})().catch(() => {});`;
  return {
    reached,
    ports,
    page: (names = Object.keys(CHANNELS)) =>
      `<!doctype html><body><script>${HELPERS}\n${names.map(attempt).join('\n')}</script>`,
    close: () => listeners.forEach((listener) => listener.close()),
  };
}
