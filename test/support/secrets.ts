import { generateKeyPairSync, randomBytes } from 'node:crypto';

/** Made anew for each run, so that the repository holds nothing that a scanner would take for a leak. */
export const RSA = generateKeyPairSync('rsa', { modulusLength: 1024 });
export const EC = generateKeyPairSync('ec', { namedCurve: 'P-256' });
export const ED25519 = generateKeyPairSync('ed25519');

export const PRIVATE_KEY = RSA.privateKey.export({ type: 'pkcs8', format: 'pem' }) as string;
/** A line of it that is secret, to look for in what was sent. */
export const KEY_LINE = PRIVATE_KEY.split('\n')[6];

export function armored(label: string, bytes: number, headers = ''): string {
  const lines = randomBytes(bytes).toString('base64').replace(/.{64}/g, '$&\n');
  return `-----BEGIN ${label}-----\n${headers}${lines}\n-----END ${label}-----\n`;
}
