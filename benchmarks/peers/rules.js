// Full chess rules on either library, behind one interface. Moves are UCI strings.
import { Chess as ChessJs } from "chess.js";
import { Chess as ChessOps, parseUci } from "chessops";
import { INITIAL_FEN, makeFen, parseFen } from "chessops/fen";

export const START = INITIAL_FEN;
const UCI = /^[a-h][1-8][a-h][1-8][qrbn]?$/;
const DRAW = "1/2-1/2";

// open(fen) gives a live board: a function that plays a move and returns null if it is illegal.
export const libraries = {
  chessjs(fen) {
    const board = new ChessJs(fen, { skipValidation: true });
    return (uci) => {
      let move;
      try {
        move = board.move({ from: uci.slice(0, 2), to: uci.slice(2, 4), promotion: uci[4] });
      } catch {
        return null;
      }
      const drawn = board.isStalemate() || board.isInsufficientMaterial();
      return { fen: move.after, mate: board.isCheckmate(), drawn };
    };
  },
  chessops(fen) {
    const board = ChessOps.fromSetup(parseFen(fen).unwrap()).unwrap();
    return (uci) => {
      const move = parseUci(uci);
      if (!board.isLegal(move)) return null;
      board.play(move);
      const end = board.outcome();
      return { fen: makeFen(board.toSetup()), mate: !!end?.winner, drawn: !!end && !end.winner };
    };
  },
};

export const positionKey = (fen) => fen.slice(0, fen.lastIndexOf(" ", fen.lastIndexOf(" ") - 1));

// `seen` holds the positions since the last capture or pawn move, so history is never replayed.
export function advance(board, seen, uci) {
  const played = typeof uci === "string" && UCI.test(uci) && board(uci);
  if (!played) return null;
  const { fen, mate, drawn } = played;
  const key = positionKey(fen);
  const quietPlies = parseInt(fen.slice(key.length), 10);
  seen = quietPlies ? [...seen, key] : [key];
  let result = "";
  if (mate) result = fen.includes(" b ") ? "1-0" : "0-1";
  else if (drawn || quietPlies >= 100 || seen.filter((k) => k === key).length >= 3) result = DRAW;
  return { fen, seen, result };
}
