// The code under test. The AI SDK has no compaction of its own, so this stands for yours.
const { generateText } = require("ai");

const RATIO = 0.7; // leaves room for the newest results, which the last usage does not count
const KEEP = 8; // messages
const CACHE_SECONDS = 300;

exports.compact = async (model, messages, lastUsage, window) => {
  // A tool result must stay with its call.
  const cut = messages.findLastIndex((message, i) => i <= messages.length - KEEP && message.role !== "tool");
  if (lastUsage < RATIO * window || cut < 2) return messages;

  const ask = { role: "user", content: "Summarize the conversation so far." };
  const summary = await generateText({ model, messages: [...messages.slice(0, cut), ask] });
  return [{ role: "user", content: summary.text }, ...messages.slice(cut)];
};

// After a pause the cache is cold, so a rewrite costs nothing. Then blank each read of a file that was read or edited again.
// facts has the kind and the file of each result, by the id of its call.
exports.blankStaleReads = (messages, facts, idleSeconds) => {
  if (idleSeconds < CACHE_SECONDS) return;
  const touchedLater = new Set();
  const sent = messages.slice(0, -1); // the model has not seen the newest results yet
  for (const result of sent.flatMap((message) => (message.role === "tool" ? message.content : [])).reverse()) {
    const { kind, file } = facts.get(result.toolCallId);
    if (kind === "read" && touchedLater.has(file)) result.output = { type: "text", value: "This read is out of date." };
    touchedLater.add(file);
  }
};
