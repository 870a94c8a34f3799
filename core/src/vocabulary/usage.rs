use macro_rules_attribute::apply;
use serde_json::Value;

use super::{Error, Result};

/// The tokens of one model response.
#[apply(record!)]
#[derive(Copy, Default, Eq)]
pub struct Usage {
    /// Input tokens that were neither read from the cache nor written to it.
    pub input: u64,
    /// Output tokens, reasoning included.
    pub output: u64,
    #[serde(default)]
    #[cfg_attr(feature = "uniffi", uniffi(default))]
    pub cache_read: u64,
    #[serde(default)]
    #[cfg_attr(feature = "uniffi", uniffi(default))]
    pub cache_write: u64,
}

words! {
    /// Whose usage report this is. The caller names it, because the same keys mean different things.
    pub enum UsageFormat {
        OpenaiChat = "openai-chat",
        OpenaiResponses = "openai-responses",
        Anthropic = "anthropic",
        Gemini = "gemini",
        Bedrock = "bedrock",
        Langchain = "langchain",
        PydanticAi = "pydantic-ai",
    }
}

/// Where a format keeps its figures, as JSON pointers. Figures under one heading add up.
struct Layout {
    input: &'static [&'static str],
    output: &'static [&'static str],
    cache_read: &'static [&'static str],
    cache_write: &'static [&'static str],
    input_holds_cache: bool,
}

impl UsageFormat {
    fn layout(self) -> Layout {
        let layout = |input, output, cache_read, cache_write, input_holds_cache| Layout {
            input,
            output,
            cache_read,
            cache_write,
            input_holds_cache,
        };
        let (input, output) = (&["/input_tokens"][..], &["/output_tokens"][..]);
        match self {
            Self::OpenaiChat => layout(
                &["/prompt_tokens"][..],
                &["/completion_tokens"][..],
                &["/prompt_tokens_details/cached_tokens"][..],
                &["/prompt_tokens_details/cache_write_tokens"][..],
                true,
            ),
            Self::OpenaiResponses => layout(
                input,
                output,
                &["/input_tokens_details/cached_tokens"],
                &["/input_tokens_details/cache_write_tokens"],
                true,
            ),
            Self::Anthropic => {
                layout(input, output, &["/cache_read_input_tokens"], &["/cache_creation_input_tokens"], false)
            }
            // The REST API spells these in camelCase and the Python SDK in snake_case.
            Self::Gemini => layout(
                &[
                    "/promptTokenCount",
                    "/toolUsePromptTokenCount",
                    "/prompt_token_count",
                    "/tool_use_prompt_token_count",
                ],
                &[
                    "/candidatesTokenCount",
                    "/thoughtsTokenCount",
                    "/candidates_token_count",
                    "/thoughts_token_count",
                ],
                &["/cachedContentTokenCount", "/cached_content_token_count"],
                &[],
                true,
            ),
            Self::Bedrock => layout(
                &["/inputTokens"],
                &["/outputTokens"],
                &["/cacheReadInputTokens"],
                &["/cacheWriteInputTokens"],
                false,
            ),
            Self::Langchain => layout(
                input,
                output,
                &["/input_token_details/cache_read"],
                &["/input_token_details/cache_creation"],
                true,
            ),
            Self::PydanticAi => {
                layout(input, output, &["/cache_read_tokens"], &["/cache_write_tokens"], true)
            }
        }
    }
}

impl Usage {
    /// Reads a provider's usage report, or a whole response that holds one.
    pub fn parse(format: UsageFormat, raw: &Value) -> Result<Self> {
        let nested = ["/usage", "/usageMetadata", "/usage_metadata", "/message/usage", "/response/usage"];
        let report = nested.iter().find_map(|at| find(raw, at).filter(|it| it.is_object())).unwrap_or(raw);
        let mut usage = Self::read(format, report)?;
        // Anthropic bills compaction steps but leaves them out of its top-level counts.
        if let (UsageFormat::Anthropic, Some(steps)) = (format, report["iterations"].as_array()) {
            for step in steps.iter().filter(|step| step["type"] == "compaction") {
                usage = usage.combine(Self::read(format, step)?, u64::saturating_add);
            }
        }
        Ok(usage)
    }

    fn read(format: UsageFormat, report: &Value) -> Result<Self> {
        let layout = format.layout();
        let (input, output) = (sum(report, layout.input)?, sum(report, layout.output)?);
        if input.is_none() && output.is_none() {
            let (input, output) = (&layout.input[0][1..], &layout.output[0][1..]);
            return Err(Error::input(format!(
                "not a usage report in the format {format}: no `{input}` or `{output}`"
            )));
        }
        let cache_read = sum(report, layout.cache_read)?.unwrap_or(0);
        let cache_write = sum(report, layout.cache_write)?.unwrap_or(0);
        let cached = if layout.input_holds_cache { cache_read.saturating_add(cache_write) } else { 0 };
        let input = input.unwrap_or(0).checked_sub(cached).ok_or_else(|| {
            Error::input(format!(
                "this report has more cached tokens than input, so it is not in the format {format}"
            ))
        })?;
        Ok(Self { input, output: output.unwrap_or(0), cache_read, cache_write })
    }

    pub(crate) fn combine(self, other: Self, each: impl Fn(u64, u64) -> u64) -> Self {
        Self {
            input: each(self.input, other.input),
            output: each(self.output, other.output),
            cache_read: each(self.cache_read, other.cache_read),
            cache_write: each(self.cache_write, other.cache_write),
        }
    }
}

/// As `Value::pointer`, which allocates for escapes that these keys do not have.
fn find<'a>(value: &'a Value, pointer: &str) -> Option<&'a Value> {
    pointer[1..].split('/').try_fold(value, Value::get)
}

fn sum(report: &Value, pointers: &[&str]) -> Result<Option<u64>> {
    let mut total = None::<u64>;
    for pointer in pointers {
        let Some(figure) = find(report, pointer).filter(|figure| !figure.is_null()) else { continue };
        let not_a_count =
            || Error::input(format!("`{}` in the usage report is not a count of tokens", &pointer[1..]));
        total = Some(total.unwrap_or(0).saturating_add(figure.as_u64().ok_or_else(not_a_count)?));
    }
    Ok(total)
}
