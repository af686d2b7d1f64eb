export interface LoginRequest {
  key?: string;
  /** Where to go in the dashboard, such as `/jobs/clicks`; or empty. */
  route: string;
}

function parameter(fragment: string, name: string): string | undefined {
  const value = fragment
    .split("&")
    .find((part) => part.startsWith(`${name}=`))
    ?.slice(name.length + 1);
  try {
    // URLSearchParams would turn a key's + into a space.
    return value && decodeURIComponent(value);
  } catch {
    return value;
  }
}

/** Reads `#key=KEY&to=ROUTE`, or the `#ROUTE` that a redirect from the dashboard carries along. */
export function parseFragment(hash: string): LoginRequest {
  const fragment = hash.slice(1);
  if (fragment.startsWith("/")) return { route: fragment };
  const route = parameter(fragment, "to");
  return { key: parameter(fragment, "key"), route: route?.startsWith("/") ? route : "" };
}
