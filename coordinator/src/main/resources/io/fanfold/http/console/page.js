// What the sections share: calls to the API, and elements whose content is only ever text.

export const find = selector => document.querySelector(selector);
export const count = number => number.toLocaleString('en');
export const pause = milliseconds => new Promise(resolve => setTimeout(resolve, milliseconds));

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export async function request(path, {method, body, headers} = {}) {
  const response = await fetch(path, {
    method,
    body: body && JSON.stringify(body),
    headers: {Authorization: `Bearer ${sessionStorage.token}`, ...headers},
  });
  if (!response.ok) {
    const {message, details, hint} = await response.json();
    throw Object.assign(new Error([message, details, hint].filter(Boolean).join('\n')), {status: response.status});
  }
  return response;
}

export const json = async (path, options) => (await request(path, options)).json();

/** Runs the work, and shows its failure, if any, in the section. */
export async function attempt(section, work) {
  const alert = find(`${section} .error`);
  try {
    await work();
    alert.textContent = '';
  } catch (error) {
    alert.textContent = error.message;
  }
}
