/** A dataset's columns, as changes and consumers name them. */
import type { Field, FieldType } from '../model.ts';

/** The `logicalType`; `decimal(p,s)` and `binary` where curated holds those; `any` where there is none. */
export function typeName(type: FieldType): string {
  if (type.kind === 'decimal') return `decimal(${type.precision},${type.scale})`;
  if (type.kind === 'json') return 'json';
  return type.kind === 'float' ? 'number' : type.kind;
}

function fieldsIn({ type }: Field): readonly Field[] {
  if (type.kind === 'object') return type.fields;
  if (type.kind === 'array') return [type.items];
  return type.kind === 'map' ? [type.key, type.value] : [];
}

export const withInner = (field: Field): Field[] => [field, ...fieldsIn(field).flatMap(withInner)];
