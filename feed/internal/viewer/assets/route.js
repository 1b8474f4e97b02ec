// The address's fragment says what is shown: #thread=ID&turn=ID.

export function route() {
  const params = new URLSearchParams(location.hash.slice(1));
  return { thread: params.get("thread") ?? "", turn: params.get("turn") ?? "" };
}

/** @param {string} thread @param {string} [turn] */
export const linkTo = (thread, turn) => `#${new URLSearchParams(turn ? { thread, turn } : { thread })}`;
