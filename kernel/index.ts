/**
 * The loops that touch every byte of a text file. This folder is AssemblyScript, which the build compiles to
 * WebAssembly: it tests 16 bytes at a time, as JavaScript cannot. lib/engine/kernel.ts calls it, and owns its memory.
 */
export { cutPlain, stoppedAt } from './csv';
export { absorb } from './keys';
export { encodeLengths, gather } from './pages';
export { dropWord, filled, matching, notWord, numeric, sized, unquote } from './screens';
