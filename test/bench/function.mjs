/** The built validate function in a process of its own, with a fake AWS on loopback. */
import { deepStrictEqual } from 'node:assert';
import { fork } from 'node:child_process';
import { on } from 'node:events';
import { basename, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { build } from 'esbuild';
import { CONTRACT } from './inputs.mjs';
import { CLI, execute, inFreshFolder, ROOT } from './race.mjs';

/** The default memorySize of the construct. */
export const MEGABYTES = 3008;

/** Loads TypeScript. The tests' fakes set their environment through Vitest, which runs only inside tests. */
export async function load(path, folder) {
  const outfile = join(folder, `${basename(path)}.mjs`);
  const alias = { vitest: join(import.meta.dirname, 'stub-env.mjs') };
  const entryPoints = [join(ROOT, path)];
  const banner = { js: "import module from 'node:module'; const require = module.createRequire(import.meta.url);" };
  await build({
    entryPoints,
    outfile,
    alias,
    banner,
    bundle: true,
    platform: 'node',
    target: 'node20.19',
    format: 'esm',
  });
  return import(pathToFileURL(outfile));
}

/** `work` is given `deliver(name, body, expected)`, which tells what a file cost, and the function's scratch folder. */
export function withFunction(work) {
  return inFreshFolder(async (folder) => {
    const aws = await (await load('test/support/fake-aws.ts', folder)).startFakeAws();
    const env = {
      ...process.env,
      TMPDIR: join(folder, 'tmp'),
      ALERT_TOPIC_ARN: 'arn:aws:sns:us-east-1:000000000000:alerts',
      LAKE_BUCKET: 'lake',
      QUEUE_URL: 'http://127.0.0.1/0/arrivals',
    };
    const child = fork(join(import.meta.dirname, 'warm-handler.mjs'), { env });
    const replies = on(child, 'message', { close: ['exit'] });
    try {
      const published = await execute([process.execPath, CLI, 'publish', CONTRACT, '--lake', 's3://lake']);
      deepStrictEqual(published.status, 0, published.stderr);
      return await work((...file) => deliver({ aws, child, replies }, ...file), env.TMPDIR);
    } finally {
      child.kill();
      await aws.stop();
    }
  });
}

async function deliver({ aws, child, replies }, name, body, expected) {
  const record = aws.s3.put('landing', `orders/${name}.csv`, body);
  const message = {
    messageId: name,
    body: JSON.stringify({ Records: [record] }),
    receiptHandle: name,
    attributes: { ApproximateReceiveCount: '1' },
  };
  aws.calls.length = 0;
  child.send({ event: { Records: [message] }, context: { memoryLimitInMB: String(MEGABYTES) } });
  const { done, value } = await replies.next();
  if (done) throw new Error(`the handler died on file ${name}`);
  const [{ outcome, ...cost }] = value;
  deepStrictEqual({ valid: outcome.rows?.curated, quarantined: outcome.rows?.quarantined }, expected);
  return { ...cost, calls: aws.calls.map(({ action }) => action) };
}
