import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { editFile } from '../../../src/tools/edit-file';
import { containsSecret } from '../../../src/tools/files/sensitive';
import { readFile } from '../../../src/tools/read-file';
import { saveMedia } from '../../../src/tools/save-media';
import { searchFiles } from '../../../src/tools/search-files';
import { readInstructions } from '../../../src/turn/instructions';
import { armored, EC, ED25519, KEY_LINE, PRIVATE_KEY, RSA } from '../../support/secrets';
import { TestToolContext, textOf } from '../../support/tool-context';

const pem = (key, type, rest = {}) => key.export({ type, format: 'pem', ...rest }) as string;
const der = (key, type) => key.export({ type, format: 'der' }).toString('base64');
const locked = { cipher: 'aes-256-cbc', passphrase: 'a passphrase' };
const lines = PRIVATE_KEY.trim().split('\n');
const utf16 = (text: string) => Buffer.from(`\uFEFF${text}`, 'utf16le');
const TAIL = 'aB3dE5gH7jK9mN1pQ2sT4vW6yZ8cF0hJ'.repeat(3);

const SECRET = {
  'PKCS #8': PRIVATE_KEY,
  'PKCS #1': pem(RSA.privateKey, 'pkcs1'),
  'SEC 1': pem(EC.privateKey, 'sec1'),
  Ed25519: pem(ED25519.privateKey, 'pkcs8'),
  'encrypted PKCS #8': pem(RSA.privateKey, 'pkcs8', locked),
  'encrypted, with headers': pem(RSA.privateKey, 'pkcs1', locked),
  OpenSSH: armored('OPENSSH PRIVATE KEY', 250),
  PGP: armored('PGP PRIVATE KEY BLOCK', 400, 'Version: GnuPG v2\nComment: https://example.com\n\n'),
  'ssh.com': armored('SSH2 ENCRYPTED PRIVATE KEY', 400).replace(/-----(?=[BE])|(?<=Y)-----/g, ' ---- '),
  PuTTY: `PuTTY-User-Key-File-3: ssh-ed25519\r\nPrivate-Lines: 1\r\nAAAAI${TAIL.slice(0, 43)}\r\nPrivate-MAC: ${'0123456789abcdef'.repeat(4)}\r\n`,
  'after a certificate': armored('CERTIFICATE', 900) + PRIVATE_KEY,
  CRLF: PRIVATE_KEY.replaceAll('\n', '\r\n'),
  'on one line': PRIVATE_KEY.replaceAll('\n', ' '),
  'a service account': JSON.stringify({ type: 'service_account', private_key: PRIVATE_KEY }, null, 2),
  'JSON in JSON': JSON.stringify(JSON.stringify({ key: PRIVATE_KEY })),
  "PHP's and .NET's JSON": JSON.stringify(pem(ED25519.privateKey, 'pkcs8'))
    .replaceAll('/', '\\/')
    .replaceAll('+', '\\u002B'),
  YAML: `key: |\n${lines.map((line) => `    ${line}\n`).join('')}`,
  Java: lines.map((line) => `builder.append("${line}\\n");\n`).join(''),
  'UTF-16': utf16(PRIVATE_KEY),
  'UTF-16, big-endian': utf16(PRIVATE_KEY).swap16(),
  'in base64': `tls.key: ${Buffer.from(PRIVATE_KEY).toString('base64')}`,
  'RSA without a header': der(RSA.privateKey, 'pkcs8'),
  'EC without a header': der(EC.privateKey, 'pkcs8'),
  'Ed25519 without a header': der(ED25519.privateKey, 'pkcs8'),
  'an RSA JWK': JSON.stringify(RSA.privateKey.export({ format: 'jwk' })),
  'an Ed25519 JWK': JSON.stringify(ED25519.privateKey.export({ format: 'jwk' }), null, 2),
  "GitHub's token": `token = "ghp_${TAIL.slice(0, 36)}"`,
  "Anthropic's key": `sk-ant-api03-${TAIL}`,
  "AWS's key": `aws_secret_access_key = ${TAIL.slice(0, 40)}`,
};

const PLAIN = {
  'a public key': pem(RSA.publicKey, 'spki') + pem(RSA.publicKey, 'pkcs1') + pem(EC.publicKey, 'spki'),
  'a public JWK': JSON.stringify(EC.publicKey.export({ format: 'jwk' })),
  'a certificate': armored('CERTIFICATE', 900),
  'a certificate in base64': Buffer.from(armored('CERTIFICATE', 900)).toString('base64'),
  "PGP's public key": armored('PGP PUBLIC KEY BLOCK', 400),
  'code that looks for the header': `if (text.startsWith('${lines[0]}')) return parsePrivateKeyFromPemEncodedStringOrThrow(text);`,
  'the header, and then a public key': `const HEADER = '${lines[0]}';\n${pem(RSA.publicKey, 'spki')}`,
  'a shortened example': `${lines[0]}\n${lines[1].slice(0, 40)}...\n${lines.at(-1)}`,
  placeholders: `${lines[0]}\n${'X'.repeat(64)}\n${lines.at(-1)}\nghp_${'x'.repeat(36)}`,
  "AWS's example": 'aws_secret_access_key = wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY',
  'the check itself': readFileSync('src/tools/files/sensitive.ts'),
};

describe('a secret in a file with an ordinary name', () => {
  let context: TestToolContext;
  beforeEach(() => (context = new TestToolContext()));
  const search = async (query, rest = {}) => textOf(await context.call(searchFiles, { query, ...rest }));

  it('is told by its content', () => {
    const found = Object.entries({ ...SECRET, ...PLAIN }).filter(([, content]) => containsSecret(content));
    assert.deepEqual(
      found.map(([name]) => name),
      Object.keys(SECRET),
    );
  });

  it('asks before it is read or searched', async () => {
    context.write('notes.txt', PRIVATE_KEY);
    context.write('wide.txt', utf16(PRIVATE_KEY));
    const source = lines.map((line) => `${line}\n`);
    context.write('a.ipynb', JSON.stringify({ cells: [{ cell_type: 'code', outputs: [{ text: source }] }] }));
    context.decline = true;
    for (const path of ['notes.txt', 'wide.txt', 'a.ipynb']) {
      const calls = [
        [readFile, { path, startLine: 7, endLine: 7 }],
        [searchFiles, { path, query: KEY_LINE }],
      ] as const;
      for (const [tool, input] of calls) {
        await assert.rejects(context.call(tool, input), /declined/);
        assert.equal(context.approvals.pop().risk, 'secrets');
      }
    }
    context.decline = false;
    assert.equal(await search(KEY_LINE, { path: 'notes.txt' }), `notes.txt:7: ${KEY_LINE}`);
  });

  it('is left out of a broad search, with a note that tells nothing of the key', async () => {
    context.write('deploy.js', `const key = \`${PRIVATE_KEY}\`;\nconnect(key);\n`);
    context.write('wide.txt', utf16(PRIVATE_KEY));
    context.write('app.js', 'connect();');
    const note = '[Left out 1 file that may hold secrets: deploy.js. Name one in path to ask the user.]';
    assert.equal(await search('connect'), `app.js:1: connect();\n${note}`);
    for (const guess of [KEY_LINE, 'no such line']) assert.equal(await search(guess), 'No matches.');
  });

  it('asks before an edit, which could test guesses', async () => {
    context.write('notes.txt', PRIVATE_KEY);
    const edits = [{ oldText: 'a wrong guess', newText: '' }];
    assert.equal((await editFile.prepare({ path: 'notes.txt', edits }, context)).approval.risk, 'secrets');
  });

  it('is no source of media', async () => {
    context.write('notes.txt', PRIVATE_KEY);
    context.write('.env', 'A=1');
    for (const source of ['notes.txt', '.env'])
      await assert.rejects(context.call(saveMedia, { source, path: 'copy.txt' }), /holds secrets/);
  });

  it('keeps instructions from the model', async () => {
    context.write('AGENTS.md', `Deploy with:\n\n${PRIVATE_KEY}`);
    assert.deepEqual(await readInstructions(context.folder, context.codec), {
      name: 'AGENTS.md',
      notice: 'AGENTS.md holds a private key or a token. The model is not given it.',
    });
  });
});
