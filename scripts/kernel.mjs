// Compiles kernel/ to WebAssembly, as a module that every bundle can carry inside it.
import asc from 'assemblyscript/asc';

export async function compileKernel(root) {
  let wasm;
  // --debug keeps the functions' names, for profiles.
  const options = [
    '-O3',
    '--debug',
    '--enable',
    'simd',
    '--runtime',
    'stub',
    '--use',
    'abort=',
    '--outFile',
    'kernel.wasm',
  ];
  const { error } = await asc.main(['kernel/index.ts', '--baseDir', root, ...options], {
    stderr: process.stderr,
    writeFile(_name, contents) {
      wasm = Buffer.from(contents);
    },
  });
  if (error) throw error;
  return `export default '${wasm.toString('base64')}';\n`;
}
