/** The one place where text becomes HTML or XML. Whatever is put into a template is text, unless a template made it. */
import { spelledOut } from '../contract/export/text.ts';

const SOURCE = Symbol('markup');

export interface Markup {
  readonly [SOURCE]: string;
}

/** `false` and `undefined` are nothing, so that a condition can stand in a template. */
export type Content = Markup | string | number | false | undefined | readonly Content[];

/** For the project's own script and styles. */
export const trusted = (source: string): Markup => ({ [SOURCE]: source });

export const sourceOf = (markup: Markup): string => markup[SOURCE];

/** Attributes must be quoted. The template's own indentation is dropped. */
export function markup(parts: TemplateStringsArray, ...values: readonly Content[]): Markup {
  return trusted(parts.map((part, at) => part.replace(/\n\s+/g, '\n') + written(values[at])).join(''));
}

function written(content: Content): string {
  if (content === false || content === undefined) return '';
  if (typeof content !== 'object') return escaped(String(content));
  return SOURCE in content ? content[SOURCE] : content.map(written).join('');
}

/** What XML forbids, and what would hide or reorder the text around it, is spelled out as in a terminal. */
function escaped(text: string): string {
  return spelledOut(text.toWellFormed())
    .replace(/[\ufffe\uffff]/g, '\ufffd')
    .replace(/[&<>"']/g, (char) => `&#${char.charCodeAt(0)};`);
}

export const joined = (items: readonly Content[], between: Content): Content =>
  items.map((item, at) => [at > 0 && between, item]);
