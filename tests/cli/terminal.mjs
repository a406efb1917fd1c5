// A program in a terminal of its own, with tmux to say what is on the screen.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { ok, run, scratch, scratchPath } from './support.mjs';

export class Terminal {
  // Runs a shell command at 80 by 24. The screen stays when it ends.
  constructor(command) {
    this.socket = ['-u', '-f', '/dev/null', '-S', scratchPath('tmux')];
    this.tmux('new', '-d', '-x', '80', '-y', '24', '-c', scratch, 'bash', '-c', `${command}; sleep 120`);
  }

  tmux(...args) {
    return ok('tmux', [...this.socket, ...args]).stdout;
  }

  ask(format) {
    return this.tmux('display', '-p', format).trim();
  }

  // Waits until the screen matches every pattern, and gives it.
  async shows(...patterns) {
    const deadline = Date.now() + 20_000;
    for (;;) {
      const screen = this.tmux('capture-pane', '-p');
      const missing = patterns.find((pattern) => !pattern.test(screen));
      if (!missing) return screen;
      assert.ok(Date.now() < deadline, `no ${missing} in:\n${screen}`);
      await sleep(20);
    }
  }

  // Keys as tmux names them, with spaces between. Other words are typed.
  press(keys, ...patterns) {
    this.tmux('send-keys', ...keys.split(' '));
    return this.shows(...patterns);
  }

  close() {
    run('tmux', [...this.socket, 'kill-server']);
  }
}
