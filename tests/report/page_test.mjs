// Uses the page of `pave report` as a person would. Run as: node page_test.mjs PAVE CHROMIUM

import assert from 'node:assert/strict';
import {execFileSync} from 'node:child_process';
import {once} from 'node:events';
import {mkdtempSync, readFileSync, rmSync, writeFileSync} from 'node:fs';
import {createServer} from 'node:http';
import {tmpdir} from 'node:os';
import {join} from 'node:path';
import {after, before, describe, it} from 'node:test';

import {Browser} from './browser.mjs';
import {gameDump} from './game.mjs';

const [pave, chromium] = process.argv.slice(2);
const work = mkdtempSync(join(tmpdir(), 'pave-page-'));
let browser;
let pageCount = 0;

const fixture = name => JSON.parse(readFileSync(new URL(`dumps/${name}.json`, import.meta.url), 'utf8'));
const text = selector => browser.run(selector => document.querySelector(selector).innerText, selector);

async function open(...dumps) {
  const page = join(work, `${++pageCount}.html`);
  const files = dumps.map((dump, index) => join(work, `${index}.json`));
  files.forEach((file, index) => writeFileSync(file, JSON.stringify(dumps[index])));
  execFileSync(pave, ['report', ...files, '--output', page]);
  await browser.open(page);
}

/** The fraction of a canvas that has a colour of the style sheet. */
function share(selector, colour) {
  return browser.run(
    (selector, colour) => {
      const canvas = document.querySelector(selector);
      const {data} = canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height);
      const wanted =
        parseInt(getComputedStyle(canvas).getPropertyValue(`--${colour}`).trim().slice(1), 16) * 256 + 255;
      const pixels = new DataView(data.buffer);
      let count = 0;
      for (let at = 0; at < data.length; at += 4) count += pixels.getUint32(at) === wanted;
      return (4 * count) / data.length;
    },
    selector,
    colour,
  );
}

function expectQuiet() {
  assert.deepEqual(browser.errors, []);
  assert.equal(browser.requests.length, 1, `it asked for more than itself: ${browser.requests}`);
}

describe('the page', () => {
  before(async () => {
    browser = await Browser.start(chromium, join(work, 'profile'));
  });
  after(async () => {
    await browser?.close();
    rmSync(work, {recursive: true, maxRetries: 5});
  });

  it('draws every part of a dump, in light and in dark', async () => {
    await open(fixture('version-1'));
    assert.equal(await text('h1'), '394 KiB held for 197 KiB live');
    assert.match(await text('#heaps'), /12% of its budget of 4 MiB.*512 B over its budget of 512 B/s);
    assert.match(
      await text('#waste'),
      /64 KiB\s+Empty blocks.*34\.8 KiB\s+pool 1 has 2 gaps in 1 block; the largest is 34\.8 KiB/s,
    );
    assert.match(await text('#allocations tbody'), /^instances\s+192 KiB.*\nhöhe "map"\s+68 KiB/s);
    for (const scheme of ['dark', 'light']) {
      await browser.useScheme(scheme);
      // 65% of the block, in the 79% of the canvas that is below the ruler.
      assert.ok(Math.abs((await share('#blocks .strip', 'image')) - 0.51) < 0.02);
      for (const canvas of ['#history canvas', '.scroller canvas', '#pages canvas'])
        assert.ok((await share(canvas, 'live')) > 0.05, canvas);
    }
    expectQuiet();
  });

  it('zooms, pans and names what is under the pointer', async () => {
    await open(fixture('version-1'));
    const strip = '#blocks .strip';
    await browser.mouse('mouseMoved', strip, 0.66);
    assert.match(await text('#tip'), /^unnamed buffer\n2 KiB at 69,888\nretiring/);
    await browser.click(strip, 0.66);
    await browser.mouse('mouseWheel', strip, 0.66, {deltaX: 0, deltaY: -800});
    assert.equal(await text('#blocks output'), '6.56 KiB of 105 KiB');
    assert.ok((await share(strip, 'retiring')) > 0.2);
    for (let step = 0; step < 5; ++step) await browser.press('ArrowRight');
    assert.equal(await share(strip, 'retiring'), 0);
    await browser.click('#blocks [title="Show all"]');
    await browser.click('#blocks [title="Zoom in"]');
    assert.equal(await text('#blocks output'), '52.5 KiB of 105 KiB');
    await browser.click('#pages [title="Show all"]');
    assert.equal(await text('#pages output'), 'all 1 MiB');
    expectQuiet();
  });

  it('searches, and goes to what it finds', async () => {
    await open(gameDump(3000));
    assert.equal(await share('#blocks .strip', 'match'), 0);
    await browser.search('SHADOW');
    assert.equal(await text('#found'), '1 match, 128 MiB');
    assert.ok((await share('#blocks .strip', 'match')) > 0.7);
    await browser.search('_2999');
    await browser.click('#allocations tbody tr');
    await browser.mouse('mouseMoved', '#blocks .strip');
    assert.match(await text('#tip'), /^\w+\/\w+_2999\n/);
    await browser.search('.*');
    assert.equal(await text('#found'), '0 matches, 0 B');
    expectQuiet();
  });

  it('shows what grew', async () => {
    const later = fixture('version-1');
    for (const parts of [later.memory, later.heaps[0].memory, later.owners[0].memory])
      ((parts.live += 3072), (parts.free -= 3072));
    later.blocks[0].ranges.push(
      {offset: 80000, size: 1024, name: 'decal 1'},
      {offset: 90000, size: 2048, name: 'decal 22'},
    );
    await open(fixture('version-1'), later);
    assert.match(await text('#growth'), /held unchanged, live \+3 KiB.*decal #\s+0 B\s+3 KiB\s+\+3 KiB/s);
    expectQuiet();
  });

  it('counts the live bytes of an arena, not its pages', async () => {
    const later = fixture('version-1');
    for (const parts of [later.memory, later.heaps[0].memory, later.owners[1].memory])
      ((parts.live += 1024), (parts.free -= 1024));
    await open(fixture('version-1'), later);
    assert.match(await text('#growth'), /instances\s+96 KiB\s+97 KiB\s+\+1 KiB/);
  });

  it('says which blocks could go, and why empty ones stay', async () => {
    const dump = fixture('version-1');
    const addBlock = (size, live) => {
      const ranges = live > 0 ? [{offset: 0, size: live}] : [];
      dump.blocks.push({id: 100 + dump.blocks.length, owner: 1, type: 0, size, ranges});
      for (const parts of [dump.memory, dump.heaps[0].memory, dump.owners[0].memory])
        ((parts.live += live), (parts.free += size - live), (parts.held += size));
    };
    // The large one is the emptiest, and there is no room for what it holds.
    addBlock(8 << 20, 1 << 20);
    addBlock(2 << 20, 2 << 20);
    addBlock(1 << 20, 0);
    await open(dump);
    assert.match(await text('#waste'), /Defragmenting could give back 2 blocks, 2\.1 MiB, by moving 2\.07 MiB/);
    assert.match(await text('#waste'), /1 MiB\s+pool 1 keeps 1 empty block\.\s+A pool keeps its min_blocks/);
  });

  it('opens the dumps of VMA, and of an allocator that holds nothing', async () => {
    const {DefaultPools, CustomPools, ...brief} = fixture('vma');
    await open(fixture('vma'));
    assert.match(await text('#waste'), /4 KiB\s+type 0 \(pool\) keeps 1 empty block/);
    expectQuiet();
    await open(brief);
    assert.match(await text('#summary'), /14 KiB held for 5\.5 KiB live.*has no map/s);
    expectQuiet();
    const idle = {
      ...fixture('version-1'),
      heaps: [],
      types: [],
      categories: [],
      owners: [],
      blocks: [],
      history: [],
    };
    for (const part in idle.memory) idle.memory[part] = 0;
    await open(idle);
    assert.equal(await text('h1'), '0 B held for 0 B live');
    expectQuiet();
  });

  it('keeps names as text, and can fetch nothing', async () => {
    let visits = 0;
    const server = createServer((request, response) => response.end(String(++visits)))
      .listen(0, '127.0.0.1')
      .unref();
    await once(server, 'listening');
    const address = `http://127.0.0.1:${server.address().port}/`;
    const name = `</script><script>ran=1</script><img src="${address}" onerror='ran=1'><!--\\\${ran=1}\u202e`;
    const dump = {...fixture('version-1'), api: name};
    for (const each of [...dump.owners, ...dump.categories, ...dump.blocks.flatMap(block => block.ranges)])
      each.name = name;
    await open(fixture('version-1'), dump);
    await browser.search('<img');
    await browser.mouse('mouseMoved', '#blocks .strip', 0.1);
    for (const place of [
      '#source',
      '#growth',
      '#waste',
      '#blocks',
      '#pages select',
      '#allocations',
      '#owners',
      '#categories',
      '#tip',
    ])
      assert.ok((await text(place)).includes(name.replace(/\d+/g, place === '#growth' ? '#' : '$&')), place);
    assert.deepEqual(await browser.run(() => [typeof ran, document.images.length, document.scripts.length]), [
      'undefined',
      0,
      1,
    ]);
    expectQuiet();

    // The policy would hold even if a name did get through.
    await assert.rejects(browser.run(address => fetch(address, {mode: 'no-cors'}), address));
    await assert.rejects(
      browser.run(() => {
        document.body.innerHTML = '<b></b>';
      }),
      /TrustedHTML/,
    );
    assert.equal(visits, 0);
    server.close();
  });
});
