import { extname } from 'node:path';
import { oneLine } from '../../base/text';
import { visible } from '../../base/visible';
import { asBuffer } from '../../imaging/bytes';
import type { ApprovalRequest, Risk } from '../tool';

/** For patterns with white space between them. */
const anyOf = (patterns: string) => patterns.trim().split(/\s+/).join('|');

/** Each pattern matches whole names at the end of a path, in any letter case. */
const endsOfPaths = (patterns: string) => new RegExp(`(?:^|/)(?:${anyOf(patterns)})$`, 'i');

const DATA = '(json|ya?ml|toml|ini|xml|csv|txt|properties|conf|cfg)';

const SECRET_NAMES = endsOfPaths(String.raw`
  \.env([._-].*)? .+\.env \.envrc \.flaskenv \.dev\.vars(\..*)? env\.(local|prod|production)
  id_(rsa|dsa|ecdsa|ed25519)([_-][^.]*)? ssh_host_\w+_key .*\.(pem|key|p8|p12|pfx|ppk|jks|keystore|kdbx|keytab|ovpn)
  .*(private|secret).*\.(asc|gpg|pgp) secring\.gpg
  \.(npmrc|pypirc|pgpass|my\.cnf|htpasswd|git-credentials|vault-token|s3cfg|boto|dockercfg|terraformrc|yarnrc\.yml)
  [._]netrc (.*\.)?kubeconfig auth\.json token\.json wp-config\.php local\.settings\.json
  \.?(credentials|secrets?) (.*[._-])?(credentials?|secrets?|accesskeys)([._-].*)?\.${DATA}
  .*(service[_-]?account|firebase-adminsdk).*\.json (.*[_-])?(sa|gcp|private)[_-]key\.json
  .*\.(tfvars|tfvars\.json|tfstate) .*storage[._-]?state.*\.json
`);
const SECRET_PLACES = endsOfPaths(String.raw`
  \.(ssh|gnupg|aws|azure)/.+ \.kube/config \.docker/config\.json \.config/(gcloud/.+|gh/hosts\.yml)
  \.?secrets/[^./]+(\.${DATA})? \.m2/settings\.xml \.easel/windows/.+ \.auth/.+\.json
`);
const NO_SECRETS = /[._-](example|sample|template|dist)(\.[^.]+)?$|\.pub$/i;
const BACKUP = /(\.(bak|backup|old|orig|save|swp)|~)$/i;

const RUNNING = endsOfPaths(String.raw`
  \.vscode/(tasks|settings|launch)\.json [^/]*\.code-workspace \.?mcp\.json \.?devcontainer\.json \.devcontainer/.+
  \.(claude|cursor|gemini|codex)/((settings|hooks|config)[^/]*|hooks/.+) opencode\.jsonc? \.opencode/(plugin|tool)s?/.+
  \.(husky|githooks|git-hooks|hooks)/.+ (git-?)?hooks/[^./]+ (pre|post)-(commit|push|merge|checkout|rebase|receive)
  (prepare-)?commit-msg \.pre-commit-config\.ya?ml \.?lefthook[^/]* \.lintstagedrc[^/]* \.gitconfig \.gitmodules
  \.(github|gitea|forgejo)/(workflows|actions|hooks)/.+ \.(circleci|buildkite)/.+ jenkinsfile action\.ya?ml
  (\.gitlab-ci|\.travis|\.drone|\.gitpod|\.?appveyor|azure-pipelines|bitbucket-pipelines|cloudbuild)\.ya?ml
  package\.json deno\.jsonc? composer\.json \.npmrc \.yarnrc(\.yml)? \.pnpmfile\.cjs
  (eslint\.config|prettier\.config|\.eslintrc|\.prettierrc)\.[cm]?[jt]s
  setup\.py conftest\.py pyproject\.toml tox\.ini build\.rs \.cargo/config(\.toml)? gemfile rakefile pom\.xml
  (build|settings)\.gradle(\.kts)? (gnu)?makefile \.?justfile taskfile\.ya?ml cmakelists\.txt procfile vagrantfile
  dockerfile(\.[^/]+)? (docker-)?compose(\.[^/]+)?\.ya?ml
  \.easel/(config\.json|key-index\.json|(editors|program)/.+)
  \.envrc \.?mise\.toml \.(bashrc|bash_profile|profile|zshrc|zshenv|zprofile)
  [^/]*\.(sh|bash|zsh|fish|command|ps1|psm1|bat|cmd|vbs|exe|desktop)
`);

/** After one of these comes the key itself, or else the text only speaks of keys. */
const KEY_HEADER = String.raw`BEGIN[ A-Z0-9]{1,30}(?:PRIVATE|SECRET) KEY(?: BLOCK)? ?-{4,5}`;
/** "-----BEGIN" in base64, as Kubernetes and CI variables hold a key. */
const ENCODED_HEADER = String.raw`LS0tLS1CRUdJT[A-Za-z0-9+/]{100}`;

/**
 * Keys that have no such header, and tokens whose issuer marks them. Google's `AIza` keys are not among them,
 * since web pages publish those on purpose.
 */
const KEYS_AND_TOKENS = anyOf(String.raw`
  Private-MAC:\x20[0-9a-f]{40} AGE-SECRET-KEY-1[A-Z0-9]{58} PrivateKey\x20?=\x20?[A-Za-z0-9+/]{43}=
  <InverseQ>[A-Za-z0-9+/]{40} (?:IBADANBgkqhkiG9w0BAQEFAASC|IBAAKCA[QYg]EA|AgEAMB[AM]GByqGSM49)[A-Za-z0-9+/]{40}
  (?:MHcCAQEEI|MC4CAQAwBQYDK2V[uw]BCIEI)[A-Za-z0-9+/]{40}
  gh[pousr]_[A-Za-z0-9]{36} github_pat_[A-Za-z0-9_]{60} glpat-[A-Za-z0-9_-]{20} npm_[A-Za-z0-9]{36}
  pypi-AgE[A-Za-z0-9_-]{50} hf_[A-Za-z]{34} sk-(?:ant|proj|svcacct|admin|or-v1)-[A-Za-z0-9_-]{40}
  T3BlbkFJ[A-Za-z0-9]{20} [sr]k_live_[A-Za-z0-9]{24} xox[abprs]-\d{8,14}-[A-Za-z0-9-]{24} GOCSPX-[A-Za-z0-9_-]{28}
  (?:secret_access_key|SECRET_ACCESS_KEY|[sS]ecretAccessKey)[\x20"':=]{1,6}[A-Za-z0-9+/]{40}
`);

/** The member of a JSON Web Key that only a private one has. */
const JWK_PRIVATE_PART = String.raw`\bd\\?["']? ?: ?\\?["'][\w-]{42}`;

const SIGNS = new RegExp(`(${KEY_HEADER})|(${ENCODED_HEADER})|(${JWK_PRIVATE_PART})|${KEYS_AND_TOKENS}`, 'g');

/** A browser's cookies or storage, as Playwright's `storageState`, a HAR file and Easel's profiles have them. */
const BROWSER_STATE =
  /"(?:cookies|localStorage|sessionStorage|indexedDB)"\s{0,9}:\s{0,9}\[\s{0,99}\{[^{}]{0,500}"(?:value"\s{0,9}:\s{0,9}"[^"]|stores")/;

/** How far from such a sign the rest of a key is looked for. */
const KEY_REACH = 1000;
/** An Ed25519 key, the shortest, has 64. */
const MIN_KEY_DIGITS = 60;

/** Longer text is no path, and would be slow to match. */
export const MAX_PATH_CHARS = 4096;

/** Whether a file usually holds secrets. Give its path both as it was written and with links resolved. */
export function holdsSecrets(...paths: string[]): boolean {
  return paths.map(asFileSystemsRead).some((path) => {
    const name = path.slice(path.lastIndexOf('/') + 1).replace(BACKUP, '');
    return (SECRET_NAMES.test(name) || SECRET_PLACES.test(path)) && !NO_SECRETS.test(name);
  });
}

/** Whether an editor, Git, a package manager or CI runs what a file says. Paths are as for `holdsSecrets`. */
export function makesSomethingRun(...paths: string[]): boolean {
  return paths.some((path) => RUNNING.test(asFileSystemsRead(path)));
}

/** Whether text, in any Unicode or ASCII-based encoding, has a private key, a well-known kind of token or a browser's cookies in it. */
export function containsSecret(content: string | Uint8Array): boolean {
  const text = typeof content === 'string' ? content : asciiOf(content);
  if (BROWSER_STATE.test(text)) return true;
  for (const { 0: sign, 1: header, 2: encoded, 3: jwk, index } of text.matchAll(SIGNS)) {
    const after = text.slice(index + sign.length, index + sign.length + KEY_REACH);
    if (header) {
      if (startsWithKey(after)) return true;
    } else if (encoded) {
      if (containsSecret(Buffer.from(sign + after, 'base64'))) return true;
    } else if (jwk) {
      if (/\bkty\b/.test(text.slice(Math.max(0, index - KEY_REACH), index + 4 * KEY_REACH))) return true;
    } else if (looksRandom(sign.slice(-20)) && !sign.includes('EXAMPLE')) return true;
  }
  return false;
}

/** Without the lines that may be part of a key or a token. */
export function withoutSecretLines(text: string): string {
  return text
    .split('\n')
    .filter((line) => !/[\w+/\\%-]{24}|"value"\s*:/.test(line))
    .join('\n');
}

/** In UTF-16 and UTF-32, ASCII is itself with NULs between. */
function asciiOf(bytes: Uint8Array): string {
  const text = asBuffer(bytes).toString('latin1');
  return bytes.includes(0) ? text.replaceAll('\0', '') : text;
}

/** Between the lines of a key can stand anything that a program's syntax needs: quotes, escapes, calls. */
function startsWithKey(text: string): boolean {
  const [body = ''] = text.split('----', 1);
  const lines = body.replace(/\\u002[BF]|\\\/|%2[BF]/gi, '+').match(/[A-Za-z0-9+/]{30,}/g) ?? [];
  const isBase64 = (line: string) => looksRandom(line) && /[A-Z]{2}/.test(line) && /[a-z]/.test(line);
  return lines.filter(isBase64).join('').length >= MIN_KEY_DIGITS;
}

/** False for a placeholder such as a row of x. */
const looksRandom = (text: string) => new Set(text).size >= 8;

const ANY_EXECUTE = 0o111;

/** The risk in writing a file. `paths` are as for `holdsSecrets`, and `current` is what is there now. */
export function riskOfWriting(
  paths: string[],
  current?: { content: Buffer; mode: number },
): Risk | undefined {
  if (holdsSecrets(...paths) || (current && containsSecret(current.content))) return 'secrets';
  // Some disks, such as Windows' under WSL, mark every file as executable.
  const isProgram =
    current !== undefined &&
    (current.mode & ANY_EXECUTE) !== 0 &&
    (current.content.toString('latin1', 0, 2) === '#!' || paths.some((path) => extname(path) === ''));
  return isProgram || makesSomethingRun(...paths) ? 'runs' : undefined;
}

/** The part of an approval that makes it ask every time, where there is a risk. */
export function askingAbout(risk: Risk | undefined): Pick<ApprovalRequest, 'alwaysAsk' | 'risk'> {
  return risk ? { alwaysAsk: true, risk } : {};
}

/** What the user is asked before the model learns anything of what these files hold. */
export function secretsApproval(action: 'Read' | 'Search', paths: string[]): ApprovalRequest {
  const named = paths.map((path) => visible(oneLine(path, 900)));
  return {
    title: `${action} ${oneLine(named.join(', '), 300)}`,
    detail: `By its name or its content, this holds secrets. What is found goes to the model's provider.\n\n${named.join('\n')}`,
    format: 'text',
    ...askingAbout('secrets'),
  };
}

/** Windows and macOS take several names for one file. */
function asFileSystemsRead(path: string): string {
  if (path.length > MAX_PATH_CHARS) return '';
  return path
    .normalize('NFKC')
    .replace(/\p{Default_Ignorable_Code_Point}/gu, '')
    .replaceAll('\\', '/')
    .replace(/[./ ]+\//g, '/')
    .replace(/[./ ]+$|::\$DATA$/i, '');
}
