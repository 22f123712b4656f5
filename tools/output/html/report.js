// The report on one run.
import { answer } from "answer";
import { jsonOf } from "blobs";

export async function show() {
  const [report, extras, key] = await Promise.all(["report", "extras", "timeline"].map(jsonOf));
  return { title: "report", sections: [answer({ report, extras, key }, () => {})] };
}
