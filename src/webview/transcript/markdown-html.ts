import MarkdownIt from 'markdown-it';

const markdown = new MarkdownIt({ html: false, linkify: true });
markdown.linkify.set({ fuzzyLink: false, fuzzyEmail: false });
const { escapeHtml } = markdown.utils;

/** The address stays out of `href`, so that only the host decides what a click does. */
function linkTo(address: unknown): string {
  const text = escapeHtml(String(address));
  return `<a href="#" data-link="${text}" title="${text}">`;
}

markdown.renderer.rules.link_open = (tokens, index) => linkTo(tokens[index]?.attrGet('href') ?? '');

// Pictures come from media records only. One that a model names is a link, and loads nothing.
markdown.renderer.rules.image = (tokens, index) => {
  const source = String(tokens[index]?.attrGet('src') ?? '');
  return `${linkTo(source)}${escapeHtml(tokens[index]?.content || source)}</a>`;
};

// Tables align by a style attribute, which the content policy forbids.
for (const cell of ['th_open', 'td_open']) {
  markdown.renderer.rules[cell] = (tokens, index) => {
    const [side] = /left|center|right/.exec(String(tokens[index]?.attrGet('style'))) ?? ['left'];
    return `<${cell.slice(0, 2)} class="align-${side}">`;
  };
}

/** Safe to put into the page: raw HTML in `text` stays text. */
export function markdownToHtml(text: string): string {
  return markdown.render(text);
}
