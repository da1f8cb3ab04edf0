import { describe, expect, test } from 'vitest';
import { contractOf, errorsOf } from '../support.ts';
import { column, custom, reviewOf } from './support.ts';

const upTo = (maximum, more = {}) => ({ properties: [column('a', 'integer', { maximum })], ...more });
const refusals = (...args) => reviewOf(...args).refusals;

test.each([
  [upTo(5), '1.0.0', undefined],
  [upTo(5, { object: { description: 'x' } }), '1.0.0', 'patch bump from 1.0.0, to 1.0.1'],
  [upTo(5, { object: { description: 'x' } }), '1.0.1', undefined],
  [upTo(6), '1.0.1', 'minor bump from 1.0.0, to 1.1.0'],
  [upTo(6), '2.0.0', undefined],
  [upTo(4, { settings: { compatibility: 'none' } }), '1.9.0', 'major bump from 1.0.0, to 2.0.0'],
  [upTo(4, { settings: { compatibility: 'full_transitive' } }), '2.0.0', undefined],
  [upTo(5), '0.9.0', 'lower than 1.0.0'],
])('the version carries the bump: %#', (next, version, fault) => {
  const found = refusals(upTo(5), { ...next, version });
  expect(found).toEqual(fault ? [expect.stringContaining(fault)] : []);
});

test.each([
  ['backward', 0],
  ['none', 0],
  ['forward', 1],
  ['full', 1],
])('under %s, a wider bound has %i refusals', (compatibility, count) => {
  const fault = expect.stringContaining('t 1.1.0 is not forward compatible with 1.0.0');
  expect(refusals(upTo(5), upTo(6, { settings: { compatibility } }))).toEqual(Array(count).fill(fault));
});

test('a transitive mode looks at every earlier version of its major, and of no other', () => {
  const history = [
    upTo(6, { version: '1.1.0' }),
    upTo(1, { version: '0.1.0' }),
    upTo(5),
    upTo(0, { version: '2.0.0' }),
  ];
  const under = (compatibility) => refusals(history, upTo(6, { version: '1.2.0', settings: { compatibility } }));
  expect(under('forward')).toEqual([]);
  expect(under('forward_transitive')).toEqual([expect.stringContaining('not forward compatible with 1.0.0')]);
});

describe('a waiver', () => {
  const matching = (pattern, version, reason, compatibility) => ({
    version,
    properties: [column('a', 'string', { pattern })],
    settings: { compatibility, waivers: reason && [{ change: 'a:pattern', reason }] },
  });
  const [first, second] = [matching('x', '1.0.0'), matching('x|y', '1.1.0', 'adds y')];

  test('is offered, and makes the change minor', () => {
    expect(refusals(first, matching('x|y', '1.1.0'))[0]).toContain('waive a:pattern');
    expect(reviewOf(first, second)).toMatchObject({ bump: 'minor', refusals: [], changes: [{ waived: 'adds y' }] });
  });

  test('does not cover the next change too', () => {
    expect(reviewOf([first, second], matching('z', '1.2.0', 'adds y')).bump).toBe('major');
    expect(reviewOf([first, second], matching('x|y|z', '1.2.0', 'adds z')).bump).toBe('minor');
  });

  test('still counts in a transitive mode once it has been taken out', () => {
    expect(refusals([first, second], matching('x|y', '1.2.0', undefined, 'backward_transitive'))).toEqual([]);
  });

  test('does not cover what is certain', () => {
    const settings = { waivers: [{ change: 'a:maximum', reason: 'trust me' }] };
    expect(reviewOf(upTo(5), upTo(4, { settings })).bump).toBe('major');
  });

  test.each([
    ['{waivers: [{change: x}]}', 'needs "reason"'],
    ['{waivers: [{change: x, reason: " "}]}', 'not blank'],
    ['{waivers: [x]}', 'must be a mapping'],
    ['{compatibility: backwards}', 'did you mean "backward"'],
  ])('%s is a lint error', (value, message) => {
    const text = contractOf('{name: a}', `customProperties: [{property: rowgate, value: ${value}}]`);
    expect(errorsOf(text).map((error) => error.message)).toEqual([expect.stringContaining(message)]);
  });
});

test('consumers are named for changes to what they rely on', () => {
  const address = (type) =>
    column('address', 'object', {}, { properties: [column('zip', type), column('city', 'string')] });
  const old = { properties: [column('id', 'integer'), column('n', 'integer'), address('integer')] };
  const renamed = column('key', 'integer', {}, custom('aliases', ['id']));
  const next = { version: '2.0.0', properties: [renamed, column('n', 'integer', { minimum: 0 }), address('string')] };
  const reading = (name, type, major = 1) => ({
    name: `${name} ${type}`,
    dataset: 't',
    major,
    columns: [{ name, type }],
  });
  const consumers = [
    reading('id', 'integer'),
    reading('id', 'string', 0),
    reading('n', 'integer'),
    reading('address', 'object'),
    reading('address.zip', 'integer'),
    reading('address.zip', undefined),
    reading('address.city', 'string'),
  ];
  const retyped = ['address.zip: type changed from integer to string'];
  expect(reviewOf(old, next, consumers)).toMatchObject({
    refusals: [],
    consumers: [
      { name: 'id integer', reasons: ['id: renamed to key; files may still use the old name'] },
      { name: 'address object', reasons: retyped },
      { name: 'address.zip integer', reasons: retyped },
    ],
  });
});

test.each([
  ['a:patern', 'The waiver "a:patern" names no change; did you mean "a:pattern"?'],
  ['other', 'The waiver "other" names no change.'],
  ['a:maxLength', 'The waiver "a:maxLength" does not apply'],
])('a refusal points out that the waiver %s did nothing', (change, words) => {
  const text = (pattern, maxLength) => ({ properties: [column('a', 'string', { pattern, maxLength })] });
  const settings = { waivers: [{ change, reason: 'safe' }] };
  expect(reviewOf(text('x', 9), { ...text('y', 8), settings }).refusals[0]).toContain(words);
});

test('a key that changes names the one that takes its place', () => {
  const keyed = (...key) => ({
    properties: ['a', 'b'].map((name) =>
      column(name, 'integer', undefined, { required: true, primaryKey: key.includes(name) }),
    ),
  });
  const told = (old, next) => reviewOf(old, next).changes.map(({ columns, message }) => `${columns}: ${message}`);
  expect(told(keyed('a'), keyed('a', 'b'))).toEqual([
    'a: no longer a unique key, replaced by (a, b)',
    'a,b: now a unique key, in place of (a)',
  ]);
  expect(told(keyed('a'), keyed())).toEqual(['a: no longer a unique key']);
  expect(told(keyed(), keyed('b'))).toEqual(['b: now a unique key']);
});
