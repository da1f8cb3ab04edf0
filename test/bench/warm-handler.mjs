// The built validate handler in a process of its own: it is sent events, and answers with what each cost.
import { subscribe } from 'node:diagnostics_channel';
import { handler } from '#dist/functions/validate/index.mjs';

let logged;
console.log = (line) => {
  logged = line;
};

// It waits for AWS when it has nothing to do while a request is out. The SDK's work is its own.
const idle = () => performance.nodeTiming.idleTime;
let [out, waited] = [0, 0];
subscribe('http.client.request.start', () => {
  if (out++ === 0) waited -= idle();
});
subscribe('http.client.response.finish', () => {
  if (--out === 0) waited += idle();
});

process.on('message', async ({ event, context }) => {
  waited = 0;
  const start = performance.now();
  await handler(event, context);
  const ms = performance.now() - start;
  const peakRss = 1024 * process.resourceUsage().maxRSS;
  process.send({ ms, ownMs: ms - waited, rss: process.memoryUsage.rss(), peakRss, outcome: JSON.parse(logged) });
});
