import assert from 'node:assert/strict';
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { callTool, useProgram } from '../../support/program';
import { startSite } from '../../support/site';

const [PASSWORD, SID] = ['open-sesame', 'f3a9c1d07be24a58916d'];

describe('the program behind a sign-in', () => {
  const program = useProgram();

  it('types a variable over MCP only where it is allowed, and shares the profile with other processes', async () => {
    const site = await startSite({
      '/': '<form action=/in><input name=p></form>',
      [`/in?p=${PASSWORD}`]: (_, response) =>
        response
          .writeHead(200, { 'content-type': 'text/html', 'set-cookie': `sid=${SID}` })
          .end('<body><script>document.body.append(location.search, " ", document.cookie)</script>'),
      '/who': ({ headers }, response) =>
        response.writeHead(headers.cookie === `sid=${SID}` ? 200 : 401).end('Hi'),
    });
    try {
      Object.assign(program.env, { APP_PASSWORD: PASSWORD, OTHER: 'other', OPENAI_API_KEY: 'dummy' });
      const client = await program.connect('--allow-env', `APP_PASSWORD=${site.origin}`);
      const signIn = (name: string) =>
        callTool(client, 'capture_page', {
          url: site.origin,
          viewport: '400x100',
          profile: 'me',
          steps: [{ fill: 'input', text: `\${env:${name}}` }, { press: 'Enter' }],
        });
      assert.match((await signIn('OTHER')).text, /start easel mcp with --allow-env OTHER=http:\/\/127/);
      assert.match((await signIn('OPENAI_API_KEY')).text, /is for a provider's key/);
      assert.deepEqual(site.requests, []);
      assert.match((await signIn('APP_PASSWORD')).text, /\/in\?p=\$\{env:APP_PASSWORD\}/);

      assert.equal((await program.run('capture', `${site.origin}/who`, '--profile', 'me')).status, 0);
      assert.match((await program.run('profiles')).stdout, /^me\t[\d-]+\t127\.0\.0\.1\n$/);
      assert.equal((await program.run('profiles', '--delete', 'Me')).status, 0);
      const files = [program.home, program.folder]
        .flatMap((root) =>
          readdirSync(root, { recursive: true, encoding: 'utf8' }).map((path) => join(root, path)),
        )
        .filter((path) => statSync(path).isFile());
      assert.deepEqual(
        files.filter((path) => [PASSWORD, SID].some((secret) => readFileSync(path).includes(secret))),
        [],
      );
    } finally {
      await site.close();
    }
  });

  it('says how to sign in where it can show no window', async () => {
    program.env.SSH_CONNECTION = 'from elsewhere';
    const { status, stderr } = await program.run('sign-in', 'localhost:3000');
    assert.match(stderr, /cannot show you a browser\. .*\$\{env:NAME\}.*--save-storage/);
    assert.equal(status, 1);
  });
});
