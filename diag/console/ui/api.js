// The token arrives in the address's fragment, which no server or log sees, and is
// then kept for this tab alone.
const key = "weft-token:" + location.pathname;

// adoptToken takes a token out of the address, and reports whether there was one.
export function adoptToken() {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (token) {
    sessionStorage.setItem(key, token);
    history.replaceState(null, "", location.pathname);
  }
  return Boolean(token);
}

async function request(path, options) {
  const headers = { Authorization: "Bearer " + sessionStorage.getItem(key) };
  const response = await fetch("api/" + path, { ...options, headers }).catch(() => {
    throw new Error("the console's server does not answer");
  });
  if (!response.ok) throw new Error((await response.text()).trim());
  return response;
}

export async function get(path, query = {}) {
  return (await request(path + "?" + new URLSearchParams(query))).json();
}

export async function post(path, body = {}) {
  return (await request(path, { method: "POST", body: JSON.stringify(body) })).json();
}

export async function download(path, name) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(await (await request(path)).blob());
  link.download = name;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
