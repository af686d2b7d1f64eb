export type Theme = "light" | "dark";

const themeKey = "weir.theme";

export const systemIsDark = matchMedia("(prefers-color-scheme: dark)");

function systemTheme(): Theme {
  return systemIsDark.matches ? "dark" : "light";
}

/** Gives the page the theme that was chosen, or else the system's. */
export function applyTheme(): Theme {
  const chosen = localStorage.getItem(themeKey);
  const theme = chosen === "light" || chosen === "dark" ? chosen : systemTheme();
  document.documentElement.dataset.theme = theme;
  return theme;
}

/** To choose the system's theme is to follow the system again. */
export function chooseTheme(theme: Theme): Theme {
  if (theme === systemTheme()) localStorage.removeItem(themeKey);
  else localStorage.setItem(themeKey, theme);
  return applyTheme();
}
