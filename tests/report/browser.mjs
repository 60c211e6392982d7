// Drives a headless Chromium through its DevTools pipe, with nothing but Node.js.

import {spawn} from 'node:child_process';
import {once} from 'node:events';
import {pathToFileURL} from 'node:url';

export class Browser {
  /** What the pages threw or logged as errors, and the addresses that they asked for. */
  errors = [];
  requests = [];

  #child;
  #session;
  #calls = new Map();
  #lastId = 0;
  #onLoad;

  static async start(chromium, profile) {
    const browser = new Browser();
    await browser.#launch(chromium, profile);
    return browser;
  }

  async #launch(chromium, profile) {
    const flags = [
      '--headless',
      '--remote-debugging-pipe',
      `--user-data-dir=${profile}`,
      '--disable-gpu',
      '--disable-dev-shm-usage',
      '--no-first-run',
      '--disable-background-networking',
      '--disable-component-update',
      '--disable-sync',
      '--disable-quic',
      '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1',
      '--hide-scrollbars',
      // Chromium does not start as root otherwise.
      ...(process.getuid?.() === 0 ? ['--no-sandbox'] : []),
    ];
    // The search path that the tests of drivers need has a C++ runtime that is not Chromium's.
    const {LD_LIBRARY_PATH, ...env} = process.env;
    this.#child = spawn(chromium, flags, {env, stdio: ['ignore', 'ignore', 'pipe', 'pipe', 'pipe']});
    let log = '';
    this.#child.stderr.on('data', text => (log += text));
    this.#child.on('exit', () =>
      this.#calls.forEach(call => call.reject(new Error(`Chromium ended:\n${log}`))),
    );
    let partial = '';
    this.#child.stdio[4].setEncoding('utf8').on('data', text => {
      const messages = (partial + text).split('\0');
      partial = messages.pop();
      for (const message of messages) this.#receive(JSON.parse(message));
    });

    const {targetId} = await this.call('Target.createTarget', {url: 'about:blank'});
    this.#session = (await this.call('Target.attachToTarget', {targetId, flatten: true})).sessionId;
    for (const domain of ['Page', 'Runtime', 'Log', 'Network']) await this.call(`${domain}.enable`);
    await this.call('Emulation.setFocusEmulationEnabled', {enabled: true});
    await this.resize(1280, 900);
  }

  #receive({id, result, error, method, params}) {
    if (error) this.#calls.get(id).reject(new Error(error.message));
    else if (id) this.#calls.get(id).resolve(result);
    this.#calls.delete(id);
    if (method === 'Page.loadEventFired') this.#onLoad?.();
    if (method === 'Runtime.exceptionThrown') this.errors.push(params.exceptionDetails.exception.description);
    if (method === 'Log.entryAdded' && params.entry.level === 'error') this.errors.push(params.entry.text);
    if (method === 'Network.requestWillBeSent') this.requests.push(params.request.url);
  }

  call(method, params = {}) {
    const id = ++this.#lastId;
    const sessionId = /^(Browser|SystemInfo)\./.test(method) ? undefined : this.#session;
    this.#child.stdio[3].write(`${JSON.stringify({id, method, params, sessionId})}\0`);
    return new Promise((resolve, reject) => this.#calls.set(id, {resolve, reject}));
  }

  /** Runs a function in the page, and gives what it returns. */
  async run(action, ...values) {
    const expression = `(${action})(...${JSON.stringify(values)})`;
    const {result, exceptionDetails} = await this.call('Runtime.evaluate', {
      expression,
      awaitPromise: true,
      returnByValue: true,
    });
    if (exceptionDetails) throw new Error(exceptionDetails.exception.description);
    return result.value;
  }

  /** Waits until a frame has been painted. */
  settle() {
    return this.run(() => new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done))));
  }

  async open(file) {
    this.errors = [];
    this.requests = [];
    const loaded = new Promise(resolve => (this.#onLoad = resolve));
    await this.call('Page.navigate', {url: pathToFileURL(file).href});
    await loaded;
    await this.settle();
  }

  resize(width, height) {
    return this.call('Emulation.setDeviceMetricsOverride', {
      width,
      height,
      deviceScaleFactor: 1,
      mobile: false,
    });
  }

  async useScheme(value) {
    await this.call('Emulation.setEmulatedMedia', {features: [{name: 'prefers-color-scheme', value}]});
    await this.settle();
  }

  /** Sends an event at a fraction of an element's width, and half of its height. */
  async mouse(type, selector, across = 0.5, details = {}) {
    const place = await this.run(
      (selector, across) => {
        const target = document.querySelector(selector);
        target.scrollIntoView({block: 'nearest'});
        const {x, y, width, height} = target.getBoundingClientRect();
        return {x: x + width * across, y: y + height / 2};
      },
      selector,
      across,
    );
    await this.settle();
    await this.call('Input.dispatchMouseEvent', {type, ...place, ...details});
    await this.settle();
  }

  async click(selector, across) {
    for (const type of ['mousePressed', 'mouseReleased'])
      await this.mouse(type, selector, across, {button: 'left', clickCount: 1});
  }

  async press(key) {
    for (const type of ['keyDown', 'keyUp']) await this.call('Input.dispatchKeyEvent', {type, key});
  }

  async search(text) {
    await this.press('/');
    await this.run(() => document.activeElement.select());
    await this.call('Input.insertText', {text});
    await this.settle();
  }

  async close() {
    const closed = once(this.#child, 'close');
    await this.call('Browser.close').catch(() => {});
    await closed;
  }
}
