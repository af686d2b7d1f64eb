// Jobs to start from. They make their own rows and write none, so they run on any cluster.
import type { Language } from "../api/types";
import sensors from "./starters/sensors.sql";
import shopRevenue from "./starters/shop-revenue.yaml";
import topProducts from "./starters/top-products.sql";
import visits from "./starters/visits.yaml";

export const starters: { title: string; language: Language; text: string }[] = [
  { title: "Revenue in windows, with late rows", language: "yaml", text: shopRevenue },
  { title: "Sessions, with a hot key", language: "yaml", text: visits },
  { title: "A sliding mean", language: "sql", text: sensors },
  { title: "A top three", language: "sql", text: topProducts },
];

export const firstTexts: Record<Language, string> = { yaml: shopRevenue, sql: sensors };
