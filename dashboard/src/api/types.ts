// Short names for the types that `npm run types` generates from docs/openapi.yaml.
import type { components, paths } from "./openapi";

type Schemas = components["schemas"];
type Json<T> = { content: { "application/json": T } };

export type Method = "get" | "post";
export type Route<M extends Method> = { [P in keyof paths]: paths[P][M] extends object ? P : never }[keyof paths];
export type Answer<P extends keyof paths, M extends Method> = paths[P][M] extends {
  responses: { 200: Json<infer T> };
}
  ? T
  : never;
export type Body<P extends keyof paths> = paths[P]["post"] extends { requestBody?: Json<infer T> } ? T : never;
export type Refusal = components["responses"]["Refusal"]["content"]["application/json"];

export type Cluster = Schemas["Cluster"];
export type Counts = Schemas["Counts"];
export type Finding = Schemas["Finding"];
export type Graph = Schemas["Graph"];
export type GraphEdge = Schemas["Edge"];
export type GraphNode = Schemas["Node"];
export type History = Schemas["History"];
export type JobText = Schemas["JobText"];
export type Load = Schemas["Load"];
export type Output = Schemas["Output"];
export type Remark = Schemas["Remark"];
export type Sample = Schemas["Sample"];
export type Split = Schemas["Split"];
export type Status = Schemas["Status"];
export type Task = Schemas["Task"];
export type Verdict = Schemas["Verdict"];
export type Why = Schemas["Why"];
export type Worker = Schemas["Worker"];

export type Checkpoint = History["checkpoints"][number];
export type Language = NonNullable<JobText["language"]>;
export type Point = History["points"][number];
export type Restart = History["restarts"][number];
export type SampledRow = Sample["rows"][number];
