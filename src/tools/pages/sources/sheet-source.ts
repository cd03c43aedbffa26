import type { Declaration, Rule } from 'postcss';
import { pathInside } from '../../../base/paths';
import { withLineFeeds } from '../../../base/text';
import { isInGitOrPackages } from '../../../base/walk';
import { parseStyles } from '../../../browser/parse-styles';
import type { PageSheet } from '../../../browser/style-sheets';
import type { ToolContext } from '../../tool';
import { directoriesAbove, FOLDER_ORIGIN, type PageAddress, pathOf } from '../address';
import {
  agreementOf,
  type Block,
  blockAround,
  blocksOf,
  fitOf,
  isModule,
  nodesAt,
  pairedSelectors,
  type WrittenBlock,
  writtenBlockOf,
} from './blocks';
import { looksBuilt, type ProjectFiles } from './project-files';
import { MARKUP_FILE, type Position, type SourceFile, startOf, STYLE_FILE } from './source-file';
import { type Mapped, type SourceMap, sourceMapOf } from './source-map';
import { isTailwind, tailwindInputsOf } from './tailwind';
import { isLiteral, isSameValue } from './values';

/** Why no file of the project writes something: a package does, a compiler or a script made it, or there is no telling. */
export type Missing = 'dependency' | 'generated' | 'unknown';

/** A served rule in its source. `declaration` is absent if a mixin or a plugin adds the one that was asked for. */
export interface Written {
  block: WrittenBlock;
  declaration?: Declaration;
}

/** A file that holds a sheet's very text, from `offset`. */
interface Copy {
  file: SourceFile;
  offset: number;
}

/** Builds drop unused rules and rewrite some values, so not all of a source is in its sheet. */
const MIN_AGREEMENT = 0.6;
/** Where only its content speaks for a file. One declaration, such as `body { margin: 0 }`, is in any site's. */
const MIN_AGREEING = 2;
/** Enough to find the project's part of a sheet that is mostly a framework's. */
const SAMPLED_RULES = 40;

/** Finds where the rules of one served sheet are written. A name only suggests a file: its content must agree. */
export class SheetSource {
  private readonly agreements = new Map<SourceFile, ReturnType<typeof agreementOf>>();
  private readonly mappedFiles = new Map<string, Promise<SourceFile | undefined>>();
  private map: SourceMap | undefined;
  private main: Promise<SourceFile | undefined> | undefined;
  private copy: Copy | undefined;
  /** The copy is no build's output, so it is the source of all that a map does not place elsewhere. */
  private isCopyKept = false;
  /** The file that the sheet's address or its tag names, which a server has compiled. */
  private entry: SourceFile | undefined;

  private constructor(
    private readonly files: ProjectFiles,
    readonly sheet: PageSheet,
    private readonly page: PageAddress,
  ) {}

  static async of(context: ToolContext, files: ProjectFiles, sheet: PageSheet, page: PageAddress) {
    const source = new SheetSource(files, sheet, page);
    await source.identify(context);
    return source;
  }

  /** Whether each of its declarations stands once in a file, as it is served. */
  get isPlain(): boolean {
    return this.isCopyKept && !this.map;
  }

  /** The file that the page loads, which a change to any other reaches only through a build. */
  get loadedFile(): SourceFile | undefined {
    return this.copy?.file;
  }

  /** The project's file that writes the end of the sheet. Undefined if the project writes none of it. */
  mainFile(): Promise<SourceFile | undefined> {
    const find = async () => {
      if (this.isPlain || this.entry) return this.entry ?? this.copy?.file;
      // A project's own rules usually follow those that it imports.
      const rules = blocksOf(parseStyles(this.sheet)).flatMap(({ node }) =>
        node.type === 'rule' ? node : [],
      );
      for (const rule of rules.slice(-SAMPLED_RULES).reverse()) {
        const written = await this.find(rule);
        if (typeof written === 'object') return written.block.file;
      }
      return undefined;
    };
    return (this.main ??= find());
  }

  async find(node: Declaration | Rule): Promise<Written | Missing> {
    const served = blockAround(node);
    if (!served) return 'unknown';
    const wanted = node.type === 'decl' ? node : undefined;
    const places = [node, served.node].flatMap((each) => this.map?.(startOf(each)) ?? []);
    for (const place of places) {
      const block = await this.blockAt(place, served, wanted);
      if (block) return withDeclaration(block, wanted);
    }
    if (this.isDependency || places.some(({ path }) => isInGitOrPackages(path))) return 'dependency';
    const block = this.isCopyKept ? undefined : await this.search(served, wanted);
    if (block) return withDeclaration(block, wanted);
    const isCompiled = (await Promise.all(places.map((place) => this.fileOf(place)))).some(
      (file, at) => file && isCurrent(file, places[at]),
    );
    if (isCompiled) return 'generated';
    const isKnown = this.copy ?? this.entry ?? this.sheet.url === undefined;
    return (this.isCopyKept && this.inCopy(node)) || (isKnown ? 'generated' : 'unknown');
  }

  /** Where the map says that a declaration's value comes from. Sass names the variable there. */
  async originOfValue(declaration: Declaration): Promise<(Position & { file: SourceFile }) | undefined> {
    const { line, column } = startOf(declaration);
    const before = declaration.prop.length + (declaration.raws.between?.length ?? 0);
    const place = this.map?.({ line, column: column + before });
    const file = place && (await this.fileOf(place));
    return file && { ...place, file };
  }

  /** The path that the server gives for it. */
  private get named(): string | undefined {
    const { attributes, url } = this.sheet;
    const isWeb = url !== undefined && /^https?:/.test(url);
    return attributes['data-vite-dev-id']?.replace(/\?.*/, '') ?? (isWeb ? pathOf(new URL(url)) : undefined);
  }

  private get isDependency(): boolean {
    const { url, kind } = this.sheet;
    const isElsewhere =
      kind === 'file' && url !== undefined && new URL(url).hostname !== this.page.url.hostname;
    return (
      !this.copy &&
      !this.entry &&
      (isElsewhere || isInGitOrPackages(this.inFolder(this.named ?? '') ?? this.named ?? ''))
    );
  }

  private async identify(context: ToolContext): Promise<void> {
    if (this.sheet.text.trim() === '') return;
    const named = this.named ?? '';
    const direct = await this.directFile(named);
    if (isInGitOrPackages(direct?.path ?? this.inFolder(named) ?? named)) return;
    const text = withLineFeeds(this.sheet.text);
    const copyIn = (file: SourceFile) => this.copyIn(file, text) ?? [];
    [this.copy] = direct ? [direct].flatMap(copyIn) : [];
    let isBuilt = this.copy !== undefined && (await this.files.isIgnored(this.copy.file.path));
    if (!this.copy || isBuilt) {
      const isInHtml = this.sheet.kind === 'tag' && this.sheet.url !== undefined;
      const others = isInHtml ? await this.documentFiles(named) : await this.files.endingLike(named);
      const [kept] = others.flatMap(copyIn);
      isBuilt &&= !kept && (await this.files.all(STYLE_FILE, MARKUP_FILE)).some(holdsStyles);
      this.copy = kept ?? this.copy;
      // A file that Vite names by its whole path is the entry, even if all it does is import a framework.
      if (!this.copy) this.entry = direct ?? others.find((file) => !isInHtml && this.isPartOfSheet(file, 1));
    }
    // Tailwind's output is often committed, but the next build undoes any change to it.
    if (this.copy && isTailwind(this.sheet)) [this.entry] = await tailwindInputsOf(this.files);
    this.isCopyKept = this.copy !== undefined && !isBuilt && !this.entry;
    this.copy?.file.shareParseOf(this.sheet);
    this.map = await sourceMapOf(context, this.files, this.sheet, this.copy?.file);
  }

  /** The file that Easel itself served for it, or that a server on this machine names by its whole path. */
  private async directFile(named: string): Promise<SourceFile | undefined> {
    const { file: page } = this.page;
    const inFolder = this.inFolder(named);
    if (inFolder !== undefined) return this.files.read(inFolder);
    if (!page || !this.sheet.url?.startsWith(`${FOLDER_ORIGIN}/`)) return undefined;
    const path = named === '' || named.endsWith('/') ? `${named}index.html` : named;
    for (const directory of [page.root, ...directoriesAbove(page.root), ...directoriesAbove(page.path)]) {
      const file = await this.files.read(directory + path);
      if (file) return file;
    }
    return undefined;
  }

  private inFolder(path: string): string | undefined {
    const { folder } = this.files;
    const absolute = path.replace(/^@fs\/(\w:)?/, (_, drive?: string) => drive ?? '/');
    return folder !== undefined && /^(\/|\w:)/.test(absolute) ? pathInside(folder, absolute) : undefined;
  }

  /** A server may put its pages together from any template. */
  private async documentFiles(named: string): Promise<SourceFile[]> {
    const likely = await this.files.endingLike(/\.\w+$/.test(named) ? named : `${named}/index.html`);
    return [...likely, ...(await this.files.all(MARKUP_FILE))];
  }

  private copyIn(file: SourceFile, text: string): Copy | undefined {
    if (STYLE_FILE.test(file.path)) return file.text === text ? { file, offset: 0 } : undefined;
    const distance = (offset: number) => Math.abs(file.positionOf(offset).line - 1 - this.sheet.startLine);
    const offsets = [...file.text.matchAll(/<style(?=[\s>])[^>]*>/gi)]
      .map((tag) => tag.index + tag[0].length)
      .filter((at) => file.text.startsWith(text, at) && /^<\/style/i.test(file.text.slice(at + text.length)));
    const [offset] = offsets.sort((a, b) => distance(a) - distance(b));
    return offset === undefined ? undefined : { file, offset };
  }

  private inCopy(node: Declaration | Rule): Written | undefined {
    if (!this.copy) return undefined;
    const { file, offset } = this.copy;
    const [start, within] = [file.positionOf(offset), startOf(node)];
    const column = within.line === 1 ? start.column + within.column - 1 : within.column;
    const [found] = node.root() === file.root ? [node] : nodesAt(file, start.line + within.line - 1, column);
    const block = found?.type === node.type ? blockAround(found) : undefined;
    return block && { block: { ...block, file }, declaration: found?.type === 'decl' ? found : undefined };
  }

  private isPartOfSheet(file: SourceFile, minAgreeing: number): boolean {
    const count = this.agreements.get(file) ?? agreementOf(file, parseStyles(this.sheet));
    this.agreements.set(file, count);
    return count.agreeing >= Math.max(minAgreeing, count.total * MIN_AGREEMENT);
  }

  private fileOf(place: Mapped): Promise<SourceFile | undefined> {
    const find = async () => {
      const path = this.inFolder(place.path) ?? place.path;
      if (isInGitOrPackages(path)) return undefined;
      const isLikely = (file: SourceFile | undefined) =>
        file && (isCurrent(file, place) || this.isPartOfSheet(file, 0));
      const direct = await this.files.read(path);
      // The path is sure if it is whole, or leads from a file of the folder.
      const isSure = path !== place.path || this.copy !== undefined;
      if (direct && !isInGitOrPackages(direct.path) && (isSure || isLikely(direct))) return direct;
      const others = await this.files.endingLike(path);
      return others.find((file) => isCurrent(file, place)) ?? others.find(isLikely);
    };
    const file = this.mappedFiles.get(place.path) ?? find();
    this.mappedFiles.set(place.path, file);
    return file;
  }

  /** A map may be older than either file, so what it points at must fit. If not, the rule may have moved in that file. */
  private async blockAt(
    place: Mapped,
    served: Block,
    wanted?: Declaration,
  ): Promise<WrittenBlock | undefined> {
    const file = await this.fileOf(place);
    if (!file) return undefined;
    for (const node of nodesAt(file, place.line, place.column)) {
      const block = blockAround(node);
      if (!block || (node.type === 'decl' && node.prop !== wanted?.prop)) continue;
      const fits =
        block.selectors.length > 0
          ? pairedSelectors(served, block, file).length > 0
          : node.type === 'decl' && isLiteral(node.value) && isSameValue(node.value, wanted?.value ?? '');
      if (fits && (isCurrent(file, place) || block.selectors.length === 0)) return { ...block, file };
    }
    return writtenBlockOf(served, file, wanted);
  }

  /** Without a map, by what the rule says: in the entry, and then in each file of which the sheet has the most. */
  private async search(served: Block, wanted?: Declaration): Promise<WrittenBlock | undefined> {
    const inEntry = this.entry && writtenBlockOf(served, this.entry, wanted);
    if (inEntry && (!wanted || inEntry.declarations.some(({ prop }) => prop === wanted.prop))) return inEntry;
    // A file that lacks the selector's last word need not be parsed.
    const words = served.selectors.map((selector) => /[a-z\d]+(?=[^a-z\d]*$)/i.exec(selector)?.[0] ?? '');
    const mayHold = (file: SourceFile) =>
      file !== this.entry &&
      file !== this.copy?.file &&
      holdsStyles(file) &&
      (isModule(file) || file.text.includes('@theme') || words.some((word) => file.text.includes(word)));
    const isProjects = this.copy ?? this.entry ?? blocksOf(parseStyles(this.sheet)).length === 1;
    const found = (await this.files.all(STYLE_FILE, MARKUP_FILE))
      .filter(mayHold)
      .flatMap((file) => writtenBlockOf(served, file, wanted) ?? [])
      .filter(({ file }) => this.isPartOfSheet(file, isProjects ? 1 : MIN_AGREEING));
    const rank = (block: WrittenBlock) => {
      const { total = 1, agreeing = 0 } = this.agreements.get(block.file) ?? {};
      return (looksBuilt(block.file.path) ? -1e6 : 0) + fitOf(served, block, wanted) + agreeing / total / 2;
    };
    const [best, next] = found.sort((a, b) => rank(b) - rank(a));
    if (!best || (next && rank(next) === rank(best))) return inEntry;
    return inEntry && fitOf(served, inEntry, wanted) >= fitOf(served, best, wanted) ? inEntry : best;
  }
}

const holdsStyles = ({ path, text }: SourceFile) => STYLE_FILE.test(path) || text.includes('<style');

function isCurrent({ text }: SourceFile, place: Mapped | undefined): boolean {
  return place?.content !== undefined && withLineFeeds(place.content).replace(/^\uFEFF/, '') === text;
}

function withDeclaration(block: WrittenBlock, wanted: Declaration | undefined): Written | Missing {
  const same = block.declarations.filter(({ prop }) => prop === wanted?.prop);
  // Tailwind serves its own theme and the project's as one rule.
  if (wanted && same.length === 0 && block.selectors.includes(':root')) return 'dependency';
  return {
    block,
    declaration: same.findLast(({ value }) => isSameValue(value, wanted?.value ?? '')) ?? same.at(-1),
  };
}
