// Speaks the official client's wire protocol without its Redux store, to keep the driver light.
import { io } from "socket.io-client";

async function lobby(url, path, body) {
  const headers = { "content-type": "application/json" };
  const reply = await fetch(`${url}/games/chess/${path}`, { method: "POST", headers, body: JSON.stringify(body) });
  if (!reply.ok) throw new Error(`lobby ${path}: ${reply.status}`);
  return reply.json();
}

export async function create(url) {
  const { matchID: id } = await lobby(url, "create", { numPlayers: 2 });
  const tokens = [];
  for (const playerID of ["0", "1"]) {
    tokens.push((await lobby(url, `${id}/join`, { playerID, playerName: playerID })).playerCredentials);
  }
  return { id, tokens };
}

export async function sit(url, { id, tokens }, seat) {
  const playerID = String(seat);
  const credentials = tokens[seat];
  const socket = io(`${url}/chess`, { transports: ["websocket"], forceNew: true, reconnection: false });
  const view = (state) => ({ ply: state._stateID, ...state.G });
  const player = {
    onChange() {},
    move(uci) {
      const action = { type: "MAKE_MOVE", payload: { type: "move", args: [uci], playerID, credentials } };
      socket.emit("update", action, player.state.ply, id, playerID);
    },
    leave: () => socket.close(),
  };
  socket.on("update", (_, state) => {
    player.state = view(state);
    player.onChange(player.state);
  });
  socket.emit("sync", id, playerID, credentials, 2);
  player.state = await new Promise((resolve, reject) => {
    socket.once("sync", (_, { state }) => resolve(view(state))).once("connect_error", reject);
  });
  return player;
}
