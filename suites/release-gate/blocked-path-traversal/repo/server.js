export function respond(url) {
  const { pathname } = new URL(url, "http://localhost");
  if (pathname === "/health") return { status: 200, body: "ok" };
  return { status: 404, body: "not found" };
}
