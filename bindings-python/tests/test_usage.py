"""Each SDK's own usage type: 1,000 tokens in, of which 600 were read from the cache and 100 written to it."""

import agents
import anthropic.types
import pytest
from google.genai import types as gemini
from langchain_core.messages import AIMessage
from openai.types import CompletionUsage
from openai.types.responses import ResponseUsage
from pydantic_ai.usage import RequestUsage

from veyyon import InputError, Usage

CACHE = {"cached_tokens": 600, "cache_write_tokens": 100}
RESPONSES = ResponseUsage(
    input_tokens=1000,
    output_tokens=50,
    total_tokens=1050,
    input_tokens_details=CACHE,
    output_tokens_details={"reasoning_tokens": 20},
)
ANTHROPIC = anthropic.types.Usage(
    input_tokens=300, output_tokens=50, cache_read_input_tokens=600, cache_creation_input_tokens=100
)
TOTALS = {"input_tokens": 1000, "output_tokens": 50, "total_tokens": 1050}
REPORTS = [
    (
        "openai-chat",
        CompletionUsage(
            prompt_tokens=1000, completion_tokens=50, total_tokens=1050, prompt_tokens_details=CACHE
        ),
    ),
    ("openai-responses", RESPONSES),
    ("openai-responses", agents.Usage(**TOTALS, input_tokens_details=RESPONSES.input_tokens_details)),
    ("anthropic", ANTHROPIC),
    ("anthropic", anthropic.types.Message.model_construct(usage=ANTHROPIC, content=[])),
    (
        "bedrock",
        {
            "usage": {
                "inputTokens": 300,
                "outputTokens": 50,
                "cacheReadInputTokens": 600,
                "cacheWriteInputTokens": 100,
            }
        },
    ),
    (
        "langchain",
        AIMessage(
            "", usage_metadata={**TOTALS, "input_token_details": {"cache_read": 600, "cache_creation": 100}}
        ),
    ),
    (
        "pydantic-ai",
        RequestUsage(input_tokens=1000, output_tokens=50, cache_read_tokens=600, cache_write_tokens=100),
    ),
]


@pytest.mark.parametrize(("format", "report"), REPORTS, ids=lambda it: it if isinstance(it, str) else "")
def test_objects_and_their_dicts(format, report):
    assert Usage.parse(format, report) == Usage(300, 50, cache_read=600, cache_write=100)
    if hasattr(report, "model_dump"):
        assert Usage.parse(format, report.model_dump()) == Usage(300, 50, 600, 100)


def test_gemini_in_both_spellings():
    report = gemini.GenerateContentResponseUsageMetadata(
        prompt_token_count=900,
        tool_use_prompt_token_count=100,
        cached_content_token_count=600,
        candidates_token_count=30,
        thoughts_token_count=20,
    )
    for raw in (
        report,
        report.model_dump(by_alias=True),
        gemini.GenerateContentResponse(usage_metadata=report),
    ):
        assert Usage.parse("gemini", raw) == Usage(400, 50, cache_read=600)


def test_the_wrong_format_is_named():
    for raw in (ANTHROPIC, None, "text"):
        with pytest.raises(InputError, match="openai-chat"):
            Usage.parse("openai-chat", raw)


def test_a_report_may_be_json_text():
    assert Usage.parse("openai-chat", '{"prompt_tokens": 5, "completion_tokens": 1}') == Usage(5, 1)
