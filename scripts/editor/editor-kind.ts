import { SetupError } from './programs';

export type EditorKind = 'desktop' | 'code-server';

/** Desktop VS Code where there is a desktop, else code-server. `EASEL_EDITOR` overrides. */
export function editorKind(): EditorKind {
  const { EASEL_EDITOR: asked, DISPLAY, WAYLAND_DISPLAY, SSH_CONNECTION } = process.env;
  if (asked === 'desktop' || asked === 'code-server') return asked;
  if (asked) throw new SetupError(`EASEL_EDITOR must be "desktop" or "code-server", not "${asked}".`);
  if (process.platform === 'win32') return 'desktop';
  const hasDesktop = process.platform === 'darwin' ? !SSH_CONNECTION : DISPLAY || WAYLAND_DISPLAY;
  return hasDesktop ? 'desktop' : 'code-server';
}
