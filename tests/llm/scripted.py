from lib.llm import LLM, Reply
from lib.llm.spec import LocalSpec
from lib.store import Store


class Scripted(LLM):
    """Replies with `rule(request)`: a text, or a text and the options' log-probabilities."""

    identity, context_tokens, count_tokens = "scripted", None, len  # a character is a token

    def __init__(self, rule, store=None, asked=None, **spec):
        super().__init__(
            LocalSpec(**{"model": "made/up"} | spec), store or Store(), spec.get("batch_size", 4)
        )
        self.rule, self.asked = rule, [] if asked is None else asked
        self.identity, self.context_tokens = [self.name, spec.get("revision")], spec.get("context_tokens")

    def close(self):
        pass

    def _prompt_tokens(self, request):
        return len(request.prompt)

    def _answer(self, requests):
        for key, request in requests.items():
            answer = self.rule(request)
            self.asked.append(request)
            text, scores = (answer, ()) if isinstance(answer, str) else answer
            yield self._keep(key, Reply(text, "", False, 10, 1, 1, 0.0, 0.0, tuple(scores)))
