export function rename(board, user, title) {
  if (!board.admins.includes(user)) throw new Error("forbidden");
  return { ...board, title };
}
