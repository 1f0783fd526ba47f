// A loopback TCP proxy between two parts, which can break as a network does.
import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';

type Direction = 'calls' | 'replies';

export class Wire {
  readonly #server = createServer((near) => this.#carry(near));
  readonly #farPort: () => number | undefined;
  readonly #pairs = new Set<{ near: Socket; far: Socket; stranded?: boolean }>();
  readonly #held = new Set<Direction>();
  #waiting: (() => void)[] = [];
  #refusing = false;
  /** How many connections and packets have met a fault. */
  strikes = 0;

  /** `farPort` gives nothing while the far side is down. */
  constructor(farPort: () => number | undefined) {
    this.#farPort = farPort;
  }

  async open() {
    await once(this.#server.listen(0, '127.0.0.1'), 'listening');
    return this;
  }

  get port() {
    return (this.#server.address() as AddressInfo).port;
  }

  /** The same address, by way of this wire. */
  reroute = (url: string) => url.replace(/127\.0\.0\.1:\d+/, `127.0.0.1:${this.port}`);

  /** Resets every connection. What was on its way is lost. */
  cut() {
    for (const { near, far } of this.#pairs) {
      this.strikes++;
      near.destroy();
      far.destroy();
    }
    this.#waiting = [];
  }

  /** Cuts, and takes no new connection until it is healed. */
  refuse() {
    this.#refusing = true;
    this.cut();
  }

  /** Nothing passes this way until it is healed, and neither side is told. */
  hold(...directions: Direction[]) {
    for (const direction of directions) this.#held.add(direction);
  }

  /** The caller sees its connections close. The far side keeps them, and any locks, until the wire is healed. */
  strand() {
    for (const pair of this.#pairs) {
      this.strikes++;
      pair.stranded = true;
      pair.near.destroy();
    }
  }

  heal() {
    this.#refusing = false;
    this.#held.clear();
    for (const pass of this.#waiting.splice(0)) pass();
    for (const { far, stranded } of this.#pairs) if (stranded) far.destroy();
  }

  close() {
    this.#server.close();
    this.cut();
  }

  #carry(near: Socket) {
    const port = this.#farPort();
    if (this.#refusing) this.strikes++;
    if (this.#refusing || !port) return void near.destroy();
    const far = connect(port, '127.0.0.1');
    const pair = { near, far, stranded: false };
    this.#pairs.add(pair);
    far.on('close', () => this.#send('replies', () => near.end()));
    near.on('close', () => pair.stranded || this.#send('calls', () => far.end()));
    far.on('data', (data) => this.#send('replies', () => near.write(data)));
    // A caller that has given up retransmits nothing.
    near.on('data', (data) => {
      const late = this.#held.has('calls');
      this.#send('calls', () => (late && near.destroyed) || far.write(data));
    });
    for (const socket of [near, far]) {
      socket.setNoDelay().on('error', () => {});
      socket.on('close', () => near.destroyed && far.destroyed && this.#pairs.delete(pair));
    }
  }

  #send(direction: Direction, pass: () => unknown) {
    if (!this.#held.has(direction)) return void pass();
    this.strikes++;
    this.#waiting.push(pass);
  }
}
