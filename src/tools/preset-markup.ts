/** What a page needs to use a set of files. */
import { posix } from 'node:path';
import { typeNamedBy } from '../imaging/media-types';
import type { Size } from '../imaging/types';
import { ICONS, type PresetInput } from './presets';

interface ManifestIcon {
  src: string;
  sizes: string;
  type: string;
  purpose?: 'maskable';
}

export interface Markup {
  html: string;
  /** For a web app manifest. */
  manifest?: { icons: ManifestIcon[] };
  /** The folder that the addresses take to be the top of the site. Absent for the project's own. */
  siteRoot?: string;
}

type SetFile = Partial<Size> & { path: string };

/** `files` are in the order of their plan, with paths from the top of the project. */
export function markupFor(preset: PresetInput['preset'], files: SetFile[]): Markup {
  const siteRoot = SITE_ROOT.exec(files[0]?.path ?? '')?.[0];
  const urlOf = ({ path }: SetFile) =>
    `/${path.slice(siteRoot?.length).split('/').map(encodeURIComponent).join('/')}`;
  return { ...(preset === 'icons' ? iconMarkup : pictureMarkup)(files, urlOf), siteRoot };
}

/** The folders that frameworks and servers serve at "/". */
const SITE_ROOT = /^(.*?\/)??(public|public_html|static|www|wwwroot|htdocs)\//;

function iconMarkup(files: SetFile[], urlOf: (file: SetFile) => string): Markup {
  const named = (name: string) => files.filter(({ path }) => posix.basename(path) === name);
  const links = (name: string, rel: string, more = '') =>
    named(name).map((file) => `<link rel="${rel}" href="${urlOf(file)}"${more}>`);
  const entries = (name: string, more?: Pick<ManifestIcon, 'purpose'>) =>
    named(name).map((file) => ({
      src: urlOf(file),
      sizes: `${file.width}x${file.height}`,
      type: 'image/png',
      ...more,
    }));
  const html = [
    // Without a size here, Chrome takes the ICO and not the SVG.
    ...links(ICONS.favicon, 'icon', ' sizes="32x32"'),
    ...links(ICONS.svg, 'icon', ' type="image/svg+xml"'),
    ...links(ICONS.apple, 'apple-touch-icon'),
  ].join('\n');
  const icons = [
    ...entries(ICONS.small),
    ...entries(ICONS.large),
    ...entries(ICONS.maskable, { purpose: 'maskable' }),
  ];
  return { html, manifest: icons.length > 0 ? { icons } : undefined };
}

function pictureMarkup(files: SetFile[], urlOf: (file: SetFile) => string): Markup {
  const ofType = (type: string) => files.filter(({ path }) => typeNamedBy(path) === type);
  const types = new Set([
    'image/avif',
    'image/webp',
    ...files.flatMap(({ path }) => typeNamedBy(path) ?? []),
  ]);
  // A browser takes the first type that it reads, and every browser reads the last.
  const offered = [...types].filter((type) => ofType(type).length > 0);
  const fallback = offered.at(-1) ?? '';
  const largest = ofType(fallback).at(-1) ?? { path: '' };
  const { width, height } = largest;
  const choices = (type: string) => {
    const candidates = ofType(type).map((file) => `${urlOf(file)} ${file.width}w`);
    return `srcset="${candidates.join(', ')}" sizes="(max-width: ${width}px) 100vw, ${width}px"`;
  };
  const html = [
    '<picture>',
    ...offered.slice(0, -1).map((type) => `  <source type="${type}" ${choices(type)}>`),
    `  <img src="${urlOf(largest)}" ${choices(fallback)} width="${width}" height="${height}" alt="" ` +
      'style="max-width: 100%; height: auto">',
    '</picture>',
  ].join('\n');
  return { html };
}

/** For a model, or a person at a terminal. */
export function describeMarkup({ html, manifest, siteRoot }: Markup): string[] {
  const served = siteRoot ?? 'the top of the project';
  const use = html.startsWith('<picture>') ? 'For the page. Fill in alt' : "For the page's <head>";
  const entries = manifest?.icons.map((icon) => `  ${JSON.stringify(icon)}`).join(',\n');
  return [
    `The addresses assume that ${served} is served at /.`,
    html && `${use}:\n${html}`,
    entries && `For the web app manifest:\n"icons": [\n${entries}\n]`,
  ].filter((part): part is string => !!part);
}
