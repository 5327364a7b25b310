// The peers' driver: `node bench.js PEER < JOB`. It plays as `turnkeep load` does, and prints one JSON line.
// A job has `warm_up` and `games`, each a list of { moves, fen }, and a `pace` with `think_s`.
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { cpuSeconds, fail, start } from "./stack.js";

const AT_ONCE = 20;
const SETTLE_MS = 250;
const LIMIT_MS = 600_000;

setTimeout(() => fail("The peer timed out."), LIMIT_MS);
const job = await json(process.stdin);
const stack = await start(process.argv[2]);

async function seat(scripts) {
  const games = [];
  const waiting = scripts.values();
  const work = async () => {
    for (const script of waiting) {
      const ticket = await stack.client.create(stack.url);
      const players = [];
      for (const side of [0, 1]) players.push(await stack.client.sit(stack.url, ticket, side));
      games.push({ ...script, players });
    }
  };
  await Promise.all(Array.from({ length: AT_ONCE }, work));
  return games;
}

// A player moves once its own socket shows the opponent's move, and it has thought. Both must see the right ending.
function play({ moves, fen, players }, thinkMs, latenciesMs) {
  let sentAt;
  const move = (player, ply) => {
    sentAt = performance.now();
    player.move(moves[ply]);
  };
  const playSide = (player, side, done) => {
    let ply = -1;
    player.onChange = (state) => {
      if (state.ply === ply) return; // Colyseus repeats the opening state in its first patch
      ply = state.ply;
      const myTurn = ply % 2 === side;
      if (myTurn && ply) latenciesMs.push(performance.now() - sentAt);
      if (ply === moves.length) {
        if (state.fen !== fen) fail(`A game ended in ${state.fen}, and ${fen} was expected.`);
        done();
      } else if (myTurn) {
        if (thinkMs) setTimeout(move, thinkMs * (0.5 + Math.random()), player, ply);
        else move(player, ply);
      }
    };
    player.onChange(player.state);
  };
  return Promise.all(players.map((player, side) => new Promise((done) => playSide(player, side, done))));
}

async function playAll(games, thinkMs) {
  const latenciesMs = [];
  await Promise.all(games.map((game) => play(game, thinkMs, latenciesMs)));
  return latenciesMs;
}

async function metered(work) {
  const read = () => ({ server: cpuSeconds(stack.server), redis: cpuSeconds(stack.redis) });
  const before = read();
  const result = await work();
  await sleep(SETTLE_MS);
  const after = read();
  return [result, { server: after.server - before.server, redis: after.redis - before.redis }];
}

await metered(async () => {
  const games = await seat(job.warm_up);
  await playAll(games, 0);
  await Promise.all(games.flatMap((game) => game.players.map((player) => player.leave())));
});
const [games, setUp] = await metered(() => seat(job.games));
const [latenciesMs, spent] = await metered(() => playAll(games, job.pace.think_s * 1000));
const result = JSON.stringify({ set_up_cpu_s: setUp, play_cpu_s: spent, latencies_ms: latenciesMs });
process.stdout.write(`${result}\n`, () => process.exit(0));
