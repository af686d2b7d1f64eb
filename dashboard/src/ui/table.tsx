import "./table.css";
import type { ComponentChildren, VNode } from "preact";

export interface Column<Row> {
  title: string;
  /** A second line of the heading. */
  subtitle?: string;
  hint?: string;
  /** A `figure` is set to the right, and `prose` takes the spare width and wraps. */
  kind?: "figure" | "prose";
  cell: (row: Row) => ComponentChildren;
}

interface Props<Row> {
  label: string;
  /** Those that are `false` are left out. */
  columns: (Column<Row> | false)[];
  rows: Row[];
  keyOf: (row: Row, index: number) => string | number;
  /** Whether it scrolls within a limited height. */
  bounded?: boolean;
}

export function Table<Row>({ label, columns, rows, keyOf, bounded }: Props<Row>): VNode {
  const shown = columns.filter((column) => column !== false);
  return (
    <div class={`table ${bounded ? "bounded" : ""}`} tabIndex={bounded ? 0 : undefined}>
      <table aria-label={label}>
        <thead>
          <tr>
            {shown.map((column, index) => (
              <th key={index} scope="col" class={column.kind} title={column.hint}>
                {column.title}
                {column.subtitle && <small>{column.subtitle}</small>}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row, position) => (
            <tr key={keyOf(row, position)}>
              {shown.map((column, index) => (
                <td key={index} class={column.kind}>
                  {column.cell(row)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

/** A figure beside a bar, which makes a column's outliers plain. */
export function Bar({ value, most, text }: { value: number; most: number; text: string }): VNode {
  return (
    <span class="bar">
      <span class="bar-text">{text}</span>
      <span class="bar-track">
        <span style={{ width: `${most > 0 ? (100 * value) / most : 0}%` }} />
      </span>
    </span>
  );
}
