/** A pattern as a table that takes one step for each byte. It may miss a match, and never finds a false one. */
import type { AST } from '@eslint-community/regexpp';
import { parsePattern } from '../../contract/pattern.ts';

/** From a state plus a byte to the next state. States are multiples of 256: the first is 256, and none follows 0. */
export type Automaton = Uint16Array;

/** Never a byte of UTF-8, so it stands for the end of the text: it leads to `MATCHED` or to 0. */
const END = 0xfe;
const MATCHED = 1;

/** Text that would need a further state is missed. */
const MAX_STATES = 256;
const MAX_NODES = 4000;
const ASCII = 128;

/** A place in the pattern. With neither `takes` nor `at` it is a fork. */
interface Node {
  readonly id: number;
  readonly takes?: ReadonlySet<number>;
  readonly at?: 'start' | 'end';
  readonly next: Node[];
}

/** Beyond ASCII it knows only literal characters. Undefined for a pattern that is too large, or has `\b`. */
export function automatonOf(source: string): Automaton | undefined {
  const nodes: Node[] = [];
  let usable = true;
  const add = (node: Omit<Node, 'id'>): Node => {
    usable &&= nodes.length < MAX_NODES;
    return nodes[nodes.push({ ...node, id: nodes.length }) - 1] as Node;
  };
  const repeated = (body: (next: Node) => Node, next: Node): Node => {
    const fork = add({ next: [next] });
    fork.next.push(body(fork));
    return fork;
  };
  const either = (branches: readonly AST.Alternative[], next: Node): Node =>
    add({ next: branches.map(({ elements }) => elements.reduceRight((rest, node) => before(node, rest), next)) });
  const sets = new Map<AST.Node, ReadonlySet<number>>();

  function before(node: AST.Element, next: Node): Node {
    if (!usable) return next;
    switch (node.type) {
      case 'Character': {
        const character = String.fromCodePoint(node.value);
        usable = character.isWellFormed();
        return [...Buffer.from(character)].reduceRight(
          (rest, byte) => add({ takes: new Set([byte]), next: [rest] }),
          next,
        );
      }
      case 'CharacterSet':
      case 'CharacterClass':
        if (!sets.has(node)) sets.set(node, new Set(bytesUpTo(ASCII).filter(holds(node))));
        return add({ takes: sets.get(node), next: [next] });
      case 'Group':
      case 'CapturingGroup':
        return either(node.alternatives, next);
      case 'Quantifier': {
        const { element, min, max } = node;
        let head = Number.isFinite(max) ? next : repeated((again) => before(element, again), next);
        for (let count = min; Number.isFinite(max) && count < max; count++)
          head = add({ next: [next, before(element, head)] });
        for (let count = 0; count < min; count++) head = before(element, head);
        return head;
      }
      default:
        if (node.type === 'Assertion' && (node.kind === 'start' || node.kind === 'end'))
          return add({ at: node.kind, next: [next] });
        usable = false;
        return next;
    }
  }

  // A pattern may match anywhere in the text.
  const anyByte = new Set(bytesUpTo(END));
  const skipping = (next: Node): Node => repeated((again) => add({ takes: anyByte, next: [again] }), next);
  const goal = add({ next: [] });
  const first = skipping(either(parsePattern(source).alternatives, skipping(goal)));
  return usable ? tabulate(first, goal, nodes) : undefined;
}

const bytesUpTo = (count: number): number[] => Array.from({ length: count }, (_, byte) => byte);

function holds(node: AST.CharacterClass | AST.CharacterSet | AST.CharacterClassElement): (point: number) => boolean {
  switch (node.type) {
    case 'Character':
      return (point) => point === node.value;
    case 'CharacterClassRange':
      return (point) => point >= node.min.value && point <= node.max.value;
    case 'CharacterClass': {
      const members = node.elements.map(holds);
      return (point) => members.some((member) => member(point)) !== node.negate;
    }
    default: {
      const set = new RegExp(node.raw, 'u');
      return (point) => set.test(String.fromCharCode(point));
    }
  }
}

/** A state is the set of places that the text so far can lead to. */
function tabulate(first: Node, goal: Node, nodes: readonly Node[]): Uint16Array {
  const states: Node[][] = [[], reachable([first], 'start')];
  const numbers = new Map<string, number>([['', 0]]);
  const stateOf = (places: Node[]): number => {
    const key = places.map(({ id }) => id).join();
    if (!numbers.has(key) && states.length < MAX_STATES) numbers.set(key, states.push(places) - 1);
    return numbers.get(key) ?? 0;
  };
  const alike = bytesAlike(nodes);
  const rows: Uint16Array[] = [];
  for (const places of states) {
    const row = new Uint16Array(256);
    for (const bytes of alike) {
      const moved = places.flatMap(({ takes, next }) => (takes?.has(bytes[0] as number) ? next : []));
      const state = 256 * stateOf(reachable(moved));
      for (const byte of bytes) row[byte] = state;
    }
    row[END] = reachable(places, 'end').includes(goal) ? MATCHED : 0;
    rows.push(row);
  }
  const steps = new Uint16Array(256 * rows.length);
  for (const [state, row] of rows.entries()) steps.set(row, 256 * state);
  return steps;
}

/** The places that wait for a byte or for the end, and the goal, as far as they are reached without a byte. */
function reachable(from: readonly Node[], edge?: Node['at']): Node[] {
  const seen = new Set(from);
  for (const { takes, at, next } of seen) {
    if (!takes && (!at || at === edge)) for (const node of next) seen.add(node);
  }
  return [...seen]
    .filter(({ takes, at, next }) => takes || at === 'end' || next.length === 0)
    .sort((a, b) => a.id - b.id);
}

/** The bytes in groups that no place tells apart. */
function bytesAlike(nodes: readonly Node[]): number[][] {
  const sets = [...new Set(nodes.map(({ takes }) => takes))];
  const groups = new Map<string, number[]>();
  for (const byte of bytesUpTo(END)) {
    const key = sets.reduce((found, set, index) => (set?.has(byte) ? `${found},${index}` : found), '');
    groups.set(key, [...(groups.get(key) ?? []), byte]);
  }
  return [...groups.values()];
}
