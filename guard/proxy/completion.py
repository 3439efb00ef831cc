"""One chat completion, as a stream of chunks or as a whole."""

import time
import uuid
from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import TYPE_CHECKING, Any

from guard.engine.messages import Request, Token
from guard.engine.pack import Pack
from guard.proxy.annotator import Annotator, Conversation
from guard.proxy.notes import write_notes
from guard.proxy.report import ChatReference, GuardReport
from guard.proxy.schema import ChatRequest

if TYPE_CHECKING:
    from guard.engine.worker import Engine

Json = dict[str, Any]


class Completion:
    def __init__(
        self, engine: "Engine", pack: Pack | None, chat: ChatRequest, requests: list[Request], modes: list[str]
    ) -> None:
        self._engine, self._pack, self._chat, self._requests, self._modes = engine, pack, chat, requests, modes
        self._head = {"id": f"chatcmpl-{uuid.uuid4().hex}", "created": int(time.time()), "model": chat.model}
        self._generated = 0
        self._annotators: list[Annotator] = []
        if modes != ["off"]:
            before = Conversation([message.model_dump() for message in chat.messages])
            probes = pack.manifest.probes if pack else None
            self._annotators = [Annotator(choice, before, probes, chat.guard.threshold) for choice in range(chat.n)]

    async def chunks(self) -> AsyncGenerator[Json]:
        for choice in range(self._chat.n):
            yield self._chunk(choice, {"role": "assistant", "content": ""})
        async with aclosing(self._engine.generate(self._requests)) as updates:
            async for choice, update in updates:
                self._generated += update.token is not None
                annotator = self._annotators[choice] if self._annotators else None
                complete = annotator.add(update) if annotator else []
                token = update.token if self._chat.logprobs else None
                if update.text or token or complete:
                    chunk = self._chunk(choice, {"content": update.text}, token)
                    yield chunk | self._guard(complete) if complete else chunk
                if update.finish_reason:
                    wanted = annotator and self._chat.guard.notes and annotator.accepts_notes
                    if annotator and wanted and (notes := write_notes(annotator.references)):
                        yield self._chunk(choice, {"content": notes})
                    yield self._chunk(choice, {}, finish_reason=update.finish_reason) | self._whole_guard()
        if self._chat.stream and self._chat.stream_options.include_usage:
            yield self._head | {"object": "chat.completion.chunk", "choices": [], "usage": self._usage()}

    async def whole(self) -> Json:
        parts: list[list[Json]] = [[] for _ in self._requests]
        async with aclosing(self.chunks()) as chunks:
            async for chunk in chunks:
                parts[chunk["choices"][0]["index"]].append(chunk["choices"][0])
        choices = [self._joined(own) for own in parts]
        return (
            self._head | {"object": "chat.completion", "choices": choices, "usage": self._usage()} | self._whole_guard()
        )

    def _joined(self, parts: list[Json]) -> Json:
        content = "".join(part["delta"].get("content", "") for part in parts)
        logprobs = [entry for part in parts if part["logprobs"] for entry in part["logprobs"]["content"]]
        return {
            "index": parts[0]["index"],
            "message": {"role": "assistant", "content": content, "refusal": None},
            "logprobs": {"content": logprobs, "refusal": None} if self._chat.logprobs else None,
            "finish_reason": parts[-1]["finish_reason"],
        }

    def _chunk(self, choice: int, delta: Json, token: Token | None = None, finish_reason: str | None = None) -> Json:
        logprobs = None
        if token:
            alternatives = [self._logprob(*alternative) for alternative in token.alternatives]
            logprobs = {
                "content": [self._logprob(token.id, token.logprob) | {"top_logprobs": alternatives}],
                "refusal": None,
            }
        part = {"index": choice, "delta": delta, "logprobs": logprobs, "finish_reason": finish_reason}
        usage = {"usage": None} if self._chat.stream_options.include_usage else {}
        return self._head | {"object": "chat.completion.chunk", "choices": [part]} | usage

    def _logprob(self, token: int, logprob: float) -> Json:
        checkpoint = self._engine.checkpoint
        data = checkpoint.token_bytes(token)
        text = data.decode(errors="replace") or checkpoint.tokenizer.decode([token])
        return {"token": text, "logprob": max(logprob, -9999.0), "bytes": list(data) or None}

    def _guard(self, references: list[ChatReference]) -> Json:
        report = GuardReport(mode=self._modes, risk_source="probe" if self._pack else "logprob", references=references)
        return {"guard": report.model_dump()}

    def _whole_guard(self) -> Json:
        references = [reference for annotator in self._annotators for reference in annotator.references]
        return self._guard(references) if self._annotators else {}

    def _usage(self) -> Json:
        prompt = len(self._requests[0].prompt)
        return {"prompt_tokens": prompt, "completion_tokens": self._generated, "total_tokens": prompt + self._generated}
