// tsc checks that each SDK accepts a conversation's fetch, as the guide shows it.
import { createAnthropic } from "@ai-sdk/anthropic";
import Anthropic from "@anthropic-ai/sdk";
import { conversation, policyError } from "ctxbench";
import OpenAI from "openai";

const chat = await conversation({ policy: "guard-compaction:ratio=0.8", onEvent: (event) => console.log(event.message) });
new Anthropic({ fetch: chat.fetch });
new OpenAI({ fetch: chat.fetch });
createAnthropic({ fetch: chat.fetch });
await conversation({ route: { window: "128k", cache: { lifetime: "1h" } }, restore: await chat.save(), trace: process.stdout });

// @ts-expect-error: there is no such code
policyError(new Error())?.code === "too_long";
// @ts-expect-error: there is no such option
await conversation({ polcy: "none" });
