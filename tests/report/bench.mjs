// Times `pave report` and its page, on Linux. Run as: node bench.mjs PAVE CHROMIUM

import {spawnSync} from 'node:child_process';
import {mkdtempSync, readFileSync, rmSync, statSync, writeFileSync} from 'node:fs';
import {tmpdir} from 'node:os';
import {join} from 'node:path';

import {Browser} from './browser.mjs';
import {gameDump} from './game.mjs';

const [pave, chromium] = process.argv.slice(2);
const work = mkdtempSync(join(tmpdir(), 'pave-bench-'));
const [dump, page] = ['dump.json', 'page.html'].map(name => join(work, name));

async function seconds(action) {
  const start = performance.now();
  await action();
  return (performance.now() - start) / 1000;
}

async function measure() {
  let program;
  const convert = await seconds(
    () => (program = spawnSync('time', ['-f', '%M', pave, 'report', dump, '--output', page])),
  );
  if (program.status !== 0) throw new Error(`${program.error ?? program.stderr}`);

  const browser = await Browser.start(chromium, mkdtempSync(join(work, 'profile-')));
  // Otherwise the browser keeps a copy of the page for the debugger.
  await browser.call('Network.disable');
  const open = await seconds(() => browser.open(page));
  const search = await seconds(() => browser.search('castle/albedo'));
  const {processInfo} = await browser.call('SystemInfo.getProcessInfo');
  const peaks = processInfo
    .filter(({type}) => type === 'renderer')
    .map(({id}) => readFileSync(`/proc/${id}/status`, 'utf8').match(/VmHWM:\s*(\d+)/)[1]);
  await browser.close();
  if (browser.errors.length > 0) throw new Error(browser.errors.join('\n'));
  return {
    'dump, MiB': statSync(dump).size / 2 ** 20,
    'page, MiB': statSync(page).size / 2 ** 20,
    'convert, s': convert,
    'open, s': open,
    'convert and open, s': convert + open,
    'search, s': search,
    'peak of pave, MiB': program.stderr / 1024,
    'peak of the tab, MiB': Math.max(...peaks) / 1024,
  };
}

async function medians(count) {
  writeFileSync(dump, JSON.stringify(gameDump(count)));
  const runs = [await measure(), await measure(), await measure()];
  return Object.keys(runs[0]).map(key => [key, runs.map(run => run[key]).sort((a, b) => a - b)[1]]);
}

try {
  const [small, large] = [await medians(100_000), await medians(1_000_000)];
  const print = (title, cells) =>
    console.log(title.padEnd(22) + cells.map(cell => cell.padStart(12)).join(''));
  print('allocations', ['100,000', '1,000,000', 'ratio']);
  small.forEach(([key, figure], row) =>
    print(
      key,
      [figure, large[row][1], large[row][1] / figure].map(each => each.toFixed(2)),
    ),
  );
  console.log('\nTargets: 100,000 convert and open in 3 s, and the ratios are at most about 10.');
} finally {
  rmSync(work, {recursive: true, maxRetries: 5});
}
