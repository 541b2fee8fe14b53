"""Hermes's built-in model providers, as of 0.19. The catalog adds those of the installed Hermes."""

from typing import NamedTuple

CHAT, MESSAGES, RESPONSES = "chat_completions", "anthropic_messages", "codex_responses"


class Provider(NamedTuple):
    """One built-in provider."""

    url: str = ""  # empty where Hermes works the endpoint out in a way that fleet does not follow
    keys: tuple[str, ...] = ()  # in the order Hermes tries them
    url_variable: str = ""
    aliases: tuple[str, ...] = ()
    oauth: bool = False
    key_optional: bool = False


def _keyed(url: str, prefix: str, *aliases: str, keys: tuple[str, ...] = ()) -> Provider:
    return Provider(url, keys or (f"{prefix}_API_KEY",), f"{prefix}_BASE_URL", aliases)


BUILT_IN = {
    "openrouter": _keyed(
        "https://openrouter.ai/api/v1", "OPENROUTER", "or", keys=("OPENROUTER_API_KEY", "OPENAI_API_KEY")
    ),
    "anthropic": _keyed(
        "https://api.anthropic.com",
        "ANTHROPIC",
        "claude",
        "claude-code",
        "claude-oauth",
        keys=("ANTHROPIC_API_KEY", "ANTHROPIC_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"),
    ),
    "openai-api": _keyed("https://api.openai.com/v1", "OPENAI", "openai"),
    "gemini": _keyed(
        "https://generativelanguage.googleapis.com/v1beta",
        "GEMINI",
        "google",
        "google-gemini",
        "google-ai-studio",
        keys=("GOOGLE_API_KEY", "GEMINI_API_KEY"),
    ),
    "alibaba": _keyed(
        "https://dashscope-intl.aliyuncs.com/compatible-mode/v1",
        "DASHSCOPE",
        "dashscope",
        "alibaba-cloud",
        "qwen-dashscope",
    ),
    "alibaba-coding-plan": _keyed(
        "https://coding-intl.dashscope.aliyuncs.com/v1",
        "ALIBABA_CODING_PLAN",
        "alibaba-coding",
        "alibaba_coding",
        "dashscope-coding",
        keys=("ALIBABA_CODING_PLAN_API_KEY", "DASHSCOPE_API_KEY"),
    ),
    "arcee": Provider(
        "https://api.arcee.ai/api/v1", ("ARCEEAI_API_KEY",), "ARCEE_BASE_URL", ("arcee-ai", "arceeai")
    ),
    "azure-foundry": _keyed("", "AZURE_FOUNDRY", "azure", "azure-ai", "azure-ai-foundry"),
    "copilot": _keyed(
        "",
        "COPILOT_API",
        "github",
        "github-copilot",
        "github-models",
        "github-model",
        keys=("COPILOT_GITHUB_TOKEN", "GH_TOKEN", "GITHUB_TOKEN"),
    )._replace(key_optional=True),
    "deepinfra": _keyed("https://api.deepinfra.com/v1/openai", "DEEPINFRA", "deep-infra", "deepinfra-ai"),
    "deepseek": _keyed("https://api.deepseek.com/v1", "DEEPSEEK", "deepseek-chat"),
    "fireworks": Provider(
        "https://api.fireworks.ai/inference/v1", ("FIREWORKS_API_KEY",), "", ("fireworks-ai", "fw")
    ),
    "gmi": _keyed("https://api.gmi-serving.com/v1", "GMI", "gmi-cloud", "gmicloud"),
    "huggingface": _keyed(
        "https://router.huggingface.co/v1", "HF", "hf", "hugging-face", "huggingface-hub", keys=("HF_TOKEN",)
    ),
    "kilocode": _keyed("https://api.kilo.ai/api/gateway", "KILOCODE", "kilo", "kilo-code", "kilo-gateway"),
    "kimi-coding": _keyed(
        "", "KIMI", "kimi", "kimi-for-coding", "moonshot", keys=("KIMI_API_KEY", "KIMI_CODING_API_KEY")
    ),
    "kimi-coding-cn": Provider(
        "https://api.moonshot.cn/v1", ("KIMI_CN_API_KEY",), "", ("kimi-cn", "moonshot-cn")
    ),
    "lmstudio": _keyed("http://127.0.0.1:1234/v1", "LM", "lm-studio", "lm_studio")._replace(
        key_optional=True
    ),
    "minimax": _keyed("https://api.minimax.io/anthropic", "MINIMAX", "mini-max"),
    "minimax-cn": _keyed("https://api.minimaxi.com/anthropic", "MINIMAX_CN", "minimax-china", "minimax_cn"),
    "novita": _keyed("https://api.novita.ai/openai/v1", "NOVITA", "novita-ai", "novitaai"),
    "nvidia": _keyed("https://integrate.api.nvidia.com/v1", "NVIDIA", "nvidia-nim"),
    "ollama-cloud": _keyed("https://ollama.com/v1", "OLLAMA", "ollama_cloud"),
    "opencode-go": _keyed("", "OPENCODE_GO", "go", "opencode_go", "opencode-go-sub"),
    "opencode-zen": _keyed("", "OPENCODE_ZEN", "opencode", "opencode_zen", "zen"),
    "stepfun": _keyed("https://api.stepfun.ai/step_plan/v1", "STEPFUN", "step", "stepfun-coding-plan"),
    "tencent-tokenhub": _keyed(
        "https://tokenhub.tencentmaas.com/v1",
        "TOKENHUB",
        "tencent",
        "tokenhub",
        "tencent-cloud",
        "tencentmaas",
    ),
    "upstage": _keyed("https://api.upstage.ai/v1", "UPSTAGE", "solar"),
    "xai": _keyed("https://api.x.ai/v1", "XAI", "grok", "x-ai", "x.ai"),
    "xiaomi": _keyed("https://api.xiaomimimo.com/v1", "XIAOMI", "mimo", "xiaomi-mimo"),
    "zai": _keyed(
        "", "GLM", "glm", "z-ai", "z.ai", "zhipu", keys=("GLM_API_KEY", "ZAI_API_KEY", "Z_AI_API_KEY")
    ),
    "nous": Provider(aliases=("nous-portal", "nousresearch"), oauth=True),
    "openai-codex": Provider(aliases=("codex", "openai_codex"), oauth=True),
    "qwen-oauth": Provider(aliases=("qwen", "qwen-portal", "qwen-cli"), oauth=True),
    "xai-oauth": Provider(aliases=("grok-oauth", "x-ai-oauth", "xai-grok-oauth"), oauth=True),
    "minimax-oauth": Provider(aliases=("minimax-portal", "minimax-global", "minimax_oauth"), oauth=True),
    "bedrock": Provider(aliases=("aws", "aws-bedrock", "amazon", "amazon-bedrock")),
    "copilot-acp": Provider(aliases=("github-copilot-acp", "copilot-acp-agent")),
    "vertex": Provider(aliases=("google-vertex", "vertex-ai", "gcp-vertex")),
    "moa": Provider(),
}
CANONICAL = {alias: name for name, provider in BUILT_IN.items() for alias in (name, *provider.aliases)}
# These take their endpoint from base_url.
CUSTOM = frozenset({"custom", "local", "ollama", "vllm", "llamacpp", "llama.cpp", "llama-cpp"})

URL_KEYS = ("api", "url", "base_url")
KEY_KEYS = ("api_key", "key_env", "api_key_env", "key_cmd", "extra_headers")
# Other spellings that Hermes accepts in a custom provider.
CAMEL_CASE = {
    "apiKey": "api_key",
    "apiKeyEnv": "key_env",
    "apiMode": "api_mode",
    "baseUrl": "base_url",
    "contextLength": "context_length",
    "defaultModel": "default_model",
    "keyEnv": "key_env",
    "rateLimitDelay": "rate_limit_delay",
    "sessionAffinityHeader": "session_affinity_header",
}
ENTRY_KEYS = frozenset(
    {*URL_KEYS, "name", "provider", "enabled", "api_key", "key_env", "api_key_env", "transport", "api_mode"}
    | {"default_model", "model", "models", "context_length", "rate_limit_delay", "request_timeout_seconds"}
    | {"stale_timeout_seconds", "discover_models", "extra_body", "extra_headers", "ssl_ca_cert", "ssl_verify"}
    | {
        "key_cmd",
        "capabilities",
        "models_discovered",
        "catalog_provider",
        "session_affinity_header",
        "max_output_tokens",
        "max_tokens",
    }
)
POOL_STRATEGIES = ("fill_first", "round_robin", "least_used", "random")
MINIMUM_CONTEXT = 64_000
