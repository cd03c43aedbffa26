/** A list of what may pass, since a provider's key can be in a variable of any name. */
const INHERITED = new RegExp(
  `^(${[
    'PATH|HOME|USER|LOGNAME|SHELL|TERM|TMPDIR|TZ|LANG|LANGUAGE|LC_[A-Z]+',
    'DISPLAY|WAYLAND_DISPLAY|XAUTHORITY|DBUS_SESSION_BUS_ADDRESS|XDG_[A-Z_]+',
    '(HTTPS?|ALL|NO)_PROXY|NODE_EXTRA_CA_CERTS|SSL_CERT_(FILE|DIR)|REQUESTS_CA_BUNDLE',
    'NPM_CONFIG_(REGISTRY|PREFIX|CACHE)|(NVM|ASDF|ASDF_DATA)_DIR|(VOLTA|PNPM|JAVA)_HOME|(PYENV|DOTNET)_ROOT',
    'VIRTUAL_ENV|DOCKER_(HOST|CONTEXT)|PLAYWRIGHT_BROWSERS_PATH',
    'PATHEXT|COMSPEC|SYSTEM(ROOT|DRIVE)|WINDIR|TE?MP|USER(NAME|PROFILE)|HOME(DRIVE|PATH)|(LOCAL)?APPDATA',
    'PROGRAM(DATA|FILES|FILES\\(X86\\)|W6432)|PROCESSOR_ARCHITECTURE',
  ].join('|')})$`,
  'i',
);

/** What programs need in order to run, then the entry's own variables in order. `null` removes one. */
export function environmentFor(
  ours: NodeJS.ProcessEnv,
  own: (readonly [string, string | null | undefined])[],
  platform = process.platform,
): Record<string, string> {
  const variables = new Map<string, string>();
  for (const [name, value] of [...Object.entries(ours).filter(([key]) => INHERITED.test(key)), ...own]) {
    // Windows would otherwise get both `Path` and `PATH`, and pick one.
    const key = platform === 'win32' ? name.toUpperCase() : name;
    if (typeof value === 'string') variables.set(key, value);
    else variables.delete(key);
  }
  return Object.fromEntries(variables);
}
