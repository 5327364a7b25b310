// Starts, meters and stops one peer's processes. Everything listens on 127.0.0.1.
import { fork, spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:net";

const PEERS = {
  bgio: { framework: "bgio", rules: "chessjs" },
  colyseus: { framework: "colyseus", rules: "chessjs" },
  "colyseus-chessops-redis": { framework: "colyseus", rules: "chessops", durable: true },
};

const children = [];
process.on("exit", () => {
  for (const child of children) child.kill("SIGKILL");
});
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => process.exit(1));

export function fail(message) {
  console.error(message);
  process.exit(1);
}

function own(child) {
  children.push(child);
  return child.on("exit", (code) => child.killed || fail(`${child.spawnargs.join(" ")} exited with ${code}`));
}

async function freePort() {
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address();
  await once(probe.close(), "close");
  return port;
}

export function cpuSeconds(child) {
  if (!child) return 0;
  const fields = readFileSync(`/proc/${child.pid}/stat`, "utf8").split(") ")[1].split(" ");
  return (Number(fields[11]) + Number(fields[12])) / 100; // utime + stime, all threads
}

export async function start(peer) {
  const { framework, rules, durable } = PEERS[peer] ?? fail(`A peer is one of ${Object.keys(PEERS).join(", ")}.`);
  const env = { NODE_ENV: "production", RULES: rules };
  const stack = { client: await import(`./${framework}/client.js`) };
  if (durable) {
    env.REDIS_PORT = await freePort();
    const flags = ["--bind", "127.0.0.1", "--port", env.REDIS_PORT, "--save", "", "--appendonly", "no"];
    stack.redis = own(spawn(process.env.REDIS_SERVER, flags, { stdio: ["ignore", "pipe", 2] }));
    await new Promise((ready) => stack.redis.stdout.on("data", (text) => text.includes("Ready to accept") && ready()));
  }
  env.PORT = await freePort();
  stack.url = `http://127.0.0.1:${env.PORT}`;
  // Colyseus 0.18 asks for Node 22, whose global WebSocket it uses on reconnection.
  const execArgv = ["--experimental-websocket"];
  const script = new URL(`${framework}/server.js`, import.meta.url);
  stack.server = own(fork(script, { env, execArgv, stdio: ["ignore", 2, 2, "ipc"] }));
  await once(stack.server, "message");
  return stack;
}
