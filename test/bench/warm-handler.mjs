// The built validate handler in a process of its own: it is sent events, and answers with what each cost.
import { handler } from '#dist/functions/validate/index.mjs';

let logged;
console.log = (line) => {
  logged = line;
};

process.on('message', async ({ event, context }) => {
  const start = performance.now();
  await handler(event, context);
  const peakRss = 1024 * process.resourceUsage().maxRSS;
  process.send({ ms: performance.now() - start, rss: process.memoryUsage.rss(), peakRss, outcome: JSON.parse(logged) });
});
