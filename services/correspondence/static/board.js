/**
 * Lets the pieces of one colour be moved, by dragging or by tapping two squares.
 * @param {HTMLElement} board
 * @param {string} color "w" or "b"
 * @param {(from: string, to: string) => void} onMove
 */
export function enableMoves(board, color, onMove) {
  let chosen = null;
  let drag = null;

  for (const piece of board.querySelectorAll(`img[data-color="${color}"]`)) piece.classList.add("movable");

  // The dragged piece is under the pointer too, so the square is found among all that are there.
  const squareAt = (event) =>
    document.elementsFromPoint(event.clientX, event.clientY).find((element) => element.dataset.square);

  function choose(square) {
    chosen?.classList.remove("chosen");
    chosen = square;
    chosen?.classList.add("chosen");
  }

  function moveTo(square) {
    const from = chosen.dataset.square;
    choose(null);
    onMove(from, square.dataset.square);
  }

  function putDown() {
    drag?.piece.classList.remove("dragged");
    drag?.piece.style.removeProperty("translate");
    drag = null;
  }

  board.addEventListener("pointerdown", (event) => {
    const square = event.button === 0 && squareAt(event);
    if (!square) return;
    const piece = square.querySelector(".movable");
    if (piece) {
      choose(square);
      drag = { piece, x: event.clientX, y: event.clientY };
      piece.classList.add("dragged");
      board.setPointerCapture(event.pointerId);
    } else if (chosen) {
      moveTo(square);
    }
  });

  board.addEventListener("pointermove", (event) => {
    if (drag) drag.piece.style.translate = `${event.clientX - drag.x}px ${event.clientY - drag.y}px`;
  });

  board.addEventListener("pointerup", (event) => {
    const square = drag && squareAt(event);
    putDown();
    if (square && square !== chosen) moveTo(square);
  });

  board.addEventListener("pointercancel", putDown);
}
