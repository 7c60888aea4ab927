"""How the APIs spell the settings that have no canonical field. Source: their SDKs' types."""

SPELLINGS = (
    ("stop", "stop_sequences", "stopSequences"),
    (
        "reasoning_effort",
        "reasoning",
        "thinking",
        "think",
        "effort",
        "thinkingConfig",
        "thinking_config",
        "thinking_level",
    ),
    ("seed", "random_seed"),
    ("frequency_penalty", "frequencyPenalty"),
    ("presence_penalty", "presencePenalty"),
    ("top_k", "topK", "k"),
)
"""A row for each setting."""
