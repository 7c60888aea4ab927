"""Google's three ways to Gemini."""

import re

from inspector.model.patterns import lazy_pattern
from inspector.providers.record import Authentication, Limit, Provider, Route

_BOTH = ("gemini", "gemini-interactions")
_REGION = lazy_pattern(r"/locations/([a-z]+-[a-z]+\d+)/")
_MULTI_REGION = "aiplatform.*.rep.googleapis.com"
_VERTEX_KEYWORDS = frozenset({"ref", "defs", "additionalProperties"})
_LIMITS = (
    Limit("tools", _BOTH, 512, conservative=64).documented(
        "2027-01", "google-genai 3.12.0; error: At most 512 function declarations"
    ),
    Limit("name-length", _BOTH, 128).documented(
        "2026-10", "each provider's API specification or error text"
    ),
    Limit("schema-depth", _BOTH, 32).documented(
        "2027-01", "Vertex AI's documentation; google-gemini/gemini-cli#6031"
    ),
)


def _vertex_origin(path: str) -> str:
    if area := re.search(r"/locations/(us|eu)/", path):
        return f"https://aiplatform.{area[1]}.rep.googleapis.com"
    region = _REGION.search(path)
    return f"https://{region[1] + '-' if region else ''}aiplatform.googleapis.com"


GEMINI = Provider(
    name="gemini",
    label="Gemini",
    hosts=r"\.googleapis\.com$",
    native=_BOTH,
    compatible=("openai-chat",),
    decrypted=("generativelanguage.googleapis.com",),
    public_hosts=r"generativelanguage\.googleapis\.com",
    origin="https://generativelanguage.googleapis.com",
    authentication=Authentication(
        ("GEMINI_API_KEY", "GOOGLE_API_KEY"),
        "x-goog-api-key",
        sign="^x-goog-api-key: .|^authorization: .*AIza|^/(v1beta|v1alpha|upload)/",
    ),
    # Source: google-genai 3.12, Client.__init__.
    route=Route(
        "GOOGLE_GEMINI_BASE_URL",
        diverted_by=("GOOGLE_GENAI_USE_VERTEXAI", "GOOGLE_GENAI_USE_ENTERPRISE"),
    ),
    feature_headers=("api-revision",),
    traits=frozenset({"needs-call-signatures", "takes-split-results"}),
    limits=_LIMITS,
    quirks={"signs-calls": r"gemini-([3-9]|[1-9]\d)"},
    # Source: Gemini's guide to thought signatures. The last two are the first two in base64.
    signature_stand_ins=(
        *("skip_thought", "context_engineering"),
        *("c2tpcF90aG91Z2h0", "Y29udGV4dF9lbmdpbmVlcmluZ"),
    ),
    telemetry_name="gcp.gemini",
)
VERTEX = Provider(
    name="vertex",
    telemetry_name="gcp.vertex_ai",
    hosts=r"aiplatform\.((us|eu)\.rep\.)?googleapis\.com$",
    native=(*_BOTH, "anthropic"),
    told_by_path="/publishers/",
    decrypted=("aiplatform.googleapis.com", "*-aiplatform.googleapis.com", _MULTI_REGION),
    public_hosts=r"([a-z]+-[a-z]+\d+-)?aiplatform\.((us|eu)\.rep\.)?googleapis\.com",
    route=Route(
        "GOOGLE_VERTEX_BASE_URL",
        hosts=("*aiplatform.googleapis.com", _MULTI_REGION),
        paths="/publishers/",
        implied=_vertex_origin,
    ),
    traits=frozenset({"needs-result-names"}),
    openapi_keywords=_VERTEX_KEYWORDS,
)
CODE_ASSIST = Provider(
    name="code-assist",
    telemetry_name="gcp.gen_ai",
    told_by_path="v1internal",
    decrypted=("cloudcode-pa.googleapis.com",),
    public_hosts=r"cloudcode-pa\.googleapis\.com",
    route=Route(
        "CODE_ASSIST_ENDPOINT",
        hosts=("cloudcode-pa.googleapis.com",),
        paths="^/v1internal",
        implied=lambda _path: "https://cloudcode-pa.googleapis.com",
    ),
    traits=VERTEX.traits,
    openapi_keywords=_VERTEX_KEYWORDS,
)
