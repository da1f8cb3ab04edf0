/** Snappy's raw format, as Parquet's pages have it. Libraries that need no binary take more than twice as long. */
import { stoppedAt } from './spans';
import { readVarint } from './strings';

/** A tag's last two bits say whether new bytes follow it, or how long the distance back to earlier ones is. */
const LITERAL: usize = 0;
const FAR: usize = 3;

/** Whether the bytes stand for exactly `size` others, which then lie at `target`. It writes up to 32 bytes beyond. */
export function unsnappy(source: usize, end: usize, target: usize, size: usize): bool {
  if (readVarint(source) !== i64(size)) return false;
  const full = target + size;
  let from = stoppedAt();
  let to = target;
  while (from < end && to < full) {
    const tag = usize(load<u8>(from));
    const after = usize(load<u32>(from, 1));
    const kind = tag & 3;
    // Masks, since no processor could foresee the kind.
    const isLiteral = usize(isize(kind - 1) >> 31);
    const isNear = usize(0) - (kind & 1);
    const stated = (tag >> 2) + 1;
    let length = (stated & ~isNear) | ((((tag >> 2) & 7) + 4) & isNear);
    let back = (after & 0xffff & ~isNear) | ((((tag >> 5) << 8) | (after & 0xff)) & isNear);
    const overlaps = usize(back < min(length, 16)) | usize(back > to - target);
    if ((usize(length > 32) | usize(kind === FAR) | (overlaps & ~isLiteral)) === 0) {
      inline.always(copy32(to, ((from + 1) & isLiteral) | ((to - back) & ~isLiteral)));
      from += 1 + kind + (stated & isLiteral);
    } else if (kind === LITERAL) {
      const more = length > 60 ? length - 60 : 0;
      if (more > 0) length = (after & (usize(u32.MAX_VALUE) >> (32 - 8 * more))) + 1;
      from += 1 + more;
      if (from > end || length - 1 >= min(end - from, full - to)) return false;
      if (length > 32) memory.copy(to, from, length);
      else inline.always(copy32(to, from));
      from += length;
    } else {
      if (kind === FAR) {
        length = stated;
        back = after;
      }
      if (back - 1 >= to - target || length > full - to) return false;
      inline.always(repeat(to, back, length));
      from += 1 + (1 << (kind - 1));
    }
    to += length;
  }
  return from === end && to === full;
}

function copy32(to: usize, from: usize): void {
  v128.store(to, v128.load(from));
  v128.store(to, v128.load(from, 16), 16);
}

/** A copy may overlap what it writes. */
function repeat(to: usize, back: usize, length: usize): void {
  if (back >= 16) for (let at = to; at < to + length; at += 32) inline.always(copy32(at, at - back));
  else for (let at = to; at < to + length; at++) store<u8>(at, load<u8>(at - back));
}
