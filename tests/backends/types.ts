// The type checker must accept each of these uses of the generated types, and refuse those that are marked.
import type { components } from "./rollcall.js";

type Schemas = components["schemas"];

export const edit: Schemas["SpaceEdit"] = { presence: { idle_after: "15m" }, visitors: { ignored_addresses: ["::1"] } };
export const notice: Schemas["NoticeRequest"] = { scope: { all: true }, text: "Lunch" };
export const room = (event: Schemas["Event"]): string | null | undefined => event.data.room;
export const page = (view: Schemas["View"]): string | undefined => view.url;
export const onBreak = (report: Schemas["List_DailyRow"]): number => report.items[0].status_seconds["break"];
// @ts-expect-error Hours are numbers.
export const hours = (report: Schemas["List_SummaryRow"]): string => report.items[0].online_seconds;
// @ts-expect-error There is no such kind.
export const kind: Schemas["Alert"]["kind"] = "surge";
